"""What the tests of markers share: commands for tests/programs/scenarios/script.cpp."""

from harness import MS, simulator_only

# As in tests/programs/support/batch.hpp. The word `skip` ends it early on the simulator.
LONG_NS = 900 * MS
# Lets the drain thread read what has finished, and so learn how long each kernel takes.
SETTLE = f"finish sleep={30 * MS}"


def script(gtime, *parts):
    return gtime.scenario("script", *" ".join(parts).split())


def repeat(count, words):
    return " ".join([words] * count)


def on_each(streams, words):
    return " ".join(f"on={stream} {words}" for stream in streams)


def cases(table, *on_gpu):
    """The names in `table`, as parameters."""
    return [name if name in on_gpu else simulator_only(name) for name in table]
