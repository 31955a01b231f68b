"""The half of the bridge that runs in CPython. Scripts import `wasched`, and not this."""
