"""What this process has played, which decides whether a fork of it is a fresh process."""

from dataclasses import dataclass, field


@dataclass
class ProcessHistory:
    """A fork of the caller is right by definition. That of a worker is, until it has played.

    Attributes:
        is_used_worker: Whether it is a worker that has run any of a user's code.
        spoiled_by: The functions whose iterations were found to leave something behind here.
    """

    is_used_worker: bool = False
    spoiled_by: set[object] = field(default_factory=set)

    def may_be_copied(self, function_code: object) -> bool:
        return not self.is_used_worker and function_code not in self.spoiled_by


process_history = ProcessHistory()
