"""`--code FILE.py`: the one way that a command runs a user's code."""

import sys
import traceback
import types
from pathlib import Path

import cloudpickle

from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.textfiles import DATA_MB, read_file

USERS_MODULE = "cardsim_user_code"

_loading: list[Path] = []


def load_code(path: Path) -> types.ModuleType:
    """Run the file as an import would, so that its `if __name__ == "__main__"` part is skipped."""
    with error_context(path):
        source = read_file(path, DATA_MB)
        module = types.ModuleType(USERS_MODULE)
        sys.modules[USERS_MODULE] = module
        module.__file__ = str(path.absolute())
        sys.path.insert(0, str(path.absolute().parent))  # as for a script, for its own imports
        cloudpickle.register_pickle_by_value(module)  # workers, even on a cluster, need no file
        _loading.append(path)
        try:
            exec(compile(source, module.__file__, "exec"), vars(module))
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(_describe_error(error, module.__file__)) from None
        finally:
            _loading.pop()
    return module


def _describe_error(error: BaseException, file: str) -> str:
    """Say what was raised, and at which line of the user's `file`, if its traceback has one."""
    description = f"raised {type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    if lines:
        return f"line {lines[-1]} {description}"
    return description


def refuse_while_loading(function: str) -> None:
    """Keep a script's own study from starting when only its function is wanted."""
    if _loading:
        raise InputError(
            f'calls {function} as it loads; put that under `if __name__ == "__main__":`'
        )
