"""The repository in the pictures, and what the mock models have the agents do in it."""

import subprocess

from harness import sandbox
from harness.model import Model

CART = """from dataclasses import dataclass


@dataclass
class Item:
    name: str
    cents: int
    count: int = 1


def subtotal(items: list[Item]) -> int:
    return sum(item.cents * item.count for item in items)


def total(items: list[Item]) -> int:
    return subtotal(items)
"""
TAX = """# Sales tax by state, as a share of the price.
RATES = {"CA": 0.0725, "NY": 0.04, "OR": 0.0}


def tax(cents: int, state: str) -> int:
    return int(cents * RATES.get(state, 0))
"""
TEST = """from cart import Item, total

assert total([Item("tea", 1000)], "NY") == 1040
assert total([Item("tea", 1000)], "OR") == 1000
"""
ADD_TAX = "Add sales tax to the cart, by state"
TAX_REPLY = """The cart now adds **sales tax** for the buyer's state.

- `tax.py` holds the rates and works in whole cents.
- `total()` takes the state, so its two callers pass it on.

```python
total([Item("tea", 1000)], "NY")  # 1040
```
"""
FLAKY = "Why does the upload test fail now and then?"
FLAKY_REPLY = (
    "It reads the file before the writer has closed it. The test passes whenever the flush "
    "happens to come first, which is about nine runs in ten."
)
GUIDE, INSTALL, RETRY = (
    "Update the guide for guest checkout",
    "Move to the new date picker",
    "Retry failed uploads",
)
PICKER = "Where do we let people choose a date?"
JOBS = {
    "choose a date": [
        ["tokens", "170000"],
        ["say", "In two places: the delivery form and the order filter. Both use the old picker."],
    ],
    ADD_TAX: [
        ["tokens", "120000"],
        ["write", "tax.py", TAX],
        [
            "edit",
            "cart.py",
            "from dataclasses import dataclass",
            "from dataclasses import dataclass\n\nfrom tax import tax",
        ],
        [
            "edit",
            "cart.py",
            "def total(items: list[Item]) -> int:\n    return subtotal(items)",
            "def total(items: list[Item], state: str) -> int:\n"
            "    cents = subtotal(items)\n    return cents + tax(cents, state)",
        ],
        ["write", "test_cart.py", TEST],
        ["say", TAX_REPLY],
    ],
    "Run the tests": [["bash", "python3 -B test_cart.py"], ["say", "Both tests pass."]],
    "upload test fail": [["tokens", "320000"], ["say", FLAKY_REPLY]],
    GUIDE: [
        ["tokens", "60000"],
        ["title", "Guest checkout"],
        ["say", "The guide now covers guest checkout."],
    ],
    INSTALL: [["tokens", "180000"], ["bash", "npm install react-day-picker"]],
    RETRY: [
        ["tokens", "120000"],
        ["title", "Upload retries"],
        ["bash", "./run-tests"],
        ["bash", "./run-tests"],
    ],
    "flaky test": [["say", "The test now waits until the file is closed."]],
}


def furnish() -> None:
    (sandbox.PROJECT / "cart.py").write_text(CART)
    sandbox.write("app/run-tests", "#!/bin/sh\nsleep 600\n")
    subprocess.run("git add . && git commit -qm 'Add the cart'", shell=True, check=True)
    Model("claude").script(JOBS)
