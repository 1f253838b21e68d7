"""What the benchmark sends and types. No text holds a word that steers a mock."""

from random import Random

WORDS = "add the test for a parser and then make it pass with less code".split()  # noqa: SIM905


def words(random: Random, count: int) -> str:
    return " ".join(random.choices(WORDS, k=count))


def lines(random: Random, count: int, words_each: int) -> str:
    """Numbered lines, with a blank one now and then."""
    rows = ("" if n % 7 == 3 else f"{n}: {words(random, words_each)}" for n in range(count - 1))
    return "\n".join([*rows, "end"])


def awkward(random: Random) -> str:
    return random.choice(
        [
            "ends in a backslash \\",
            "ends in a mention of @src",
            "ends in a variable, $name",
            "has !touch approved.txt in the middle",
            "has /clear in the middle and ends in /",
            "yes 1 please y",
            "修正して 🙂 café Привет שלום नमस्ते",
            "a joined 👩‍💻, a keycap 1️⃣ and a heart ❤️",
            "has\ta tab, 'quotes', \"more\", `ticks` and %s",
            "quotes a dialog:\n❯ 1. Yes\nEsc to cancel",
            "two lines\nwith trailing spaces  ",
            "x" * random.randint(100, 400),
            words(random, random.randint(20, 260)),
            lines(random, random.randint(3, 12), 4),
            lines(random, 40, 28),
            lines(random, 150, 14),
        ]
    )
