"""What a user is told along the way: notices, the advice in errors, and progress."""
