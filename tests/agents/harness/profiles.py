"""The shipped profiles, as cuebar reads them."""

import tomllib

from .model import Json
from .sandbox import OFFLINE


def merged(base: Json, over: Json) -> Json:
    tables = [key for key, value in over.items() if isinstance(value, dict) and key in base]
    return base | over | {key: merged(base[key], over[key]) for key in tables}


def shipped_profile(name: str) -> Json:
    profile = tomllib.loads((OFFLINE.parents[2] / f"config/agents/{name}.toml").read_text())
    return merged(shipped_profile(profile["extends"]), profile) if "extends" in profile else profile
