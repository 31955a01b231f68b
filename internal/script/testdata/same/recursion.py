import functools


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


class Endless:
    def __repr__(self):
        return f"{self!r}"

    def __getattr__(self, name):
        return getattr(self, name)


def by_key(_):
    return sorted([1], key=by_key)


def generator():
    yield list(generator())


def evaluated():
    return eval("evaluated()")


print(fibonacci(150))
for endless in Endless().__repr__, lambda: Endless().name, lambda: by_key(0), lambda: list(generator()), evaluated:
    try:
        endless()
    except RecursionError as error:
        print(type(error).__name__)
