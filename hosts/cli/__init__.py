"""The command line. Commands import what is heavy when they run, so that --help is instant."""

import atexit
import gc
import os
import sys


def main() -> None:
    gc.set_threshold(1_000_000)  # while starting, since imports build much and drop little
    status = 1
    # This runs after all other clean-up, and spares Python taking a thousand modules apart.
    atexit.register(lambda: os._exit(status))
    sys.exit(status := _run_command())


def _run_command() -> int:
    from athlete.errors import AthleteError, UsageError
    from athlete.redaction import redact

    try:
        from .app import app

        try:
            app(prog_name="athlete")
        finally:
            print(end="", flush=True)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # its reader, such as `head`, has had enough
        return 1
    except Exception as error:  # noqa: BLE001 - no traceback may leave with a secret in it
        import traceback

        from athlete.files import explained

        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        expected = isinstance(error, AthleteError | OSError)
        message = explained(error) if expected else "".join(traceback.format_exception(error))
        print(f"athlete: {redact(message)}", file=sys.stderr, flush=True)
        return 2 if isinstance(error, UsageError) else 1
    return 0
