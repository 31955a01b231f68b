"""Compiles one of a script's files, when that is loaded."""

import marshal
import sys


def main(args: list[str]) -> int:
    """Turn standard input into bytecode on standard output, or else into JSON about its mistake on standard error."""
    errors, sys.stderr = sys.stderr, None  # nobody would read a warning
    try:
        sys.stdout.buffer.write(marshal.dumps(compile(sys.stdin.buffer.read(), args[0], "exec", dont_inherit=True)))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        from _json import encode_basestring_ascii

        text = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
        errors.write(f'{{"line": {getattr(error, "lineno", 0) or 0}, "text": {encode_basestring_ascii(text)}}}\n')
        return 1
    sys.stdout.flush()
    return 0
