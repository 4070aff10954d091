"""What users hand us: configs, settings, flags that override them, and text files."""
