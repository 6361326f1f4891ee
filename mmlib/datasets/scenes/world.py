"""What appears in a drawn scene, and how often. The tags are read off this plan, so they are complete."""

from typing import NamedTuple

import numpy as np

from mmlib.datasets.scenes.sprites import SPRITES


class Scene(NamedTuple):
    """Chances of each backdrop, far ground, near ground, and of each thing on the two grounds."""

    backdrops: dict[str, float]
    far: dict[str, float]
    near: dict[str, float]
    far_things: dict[str, float]
    near_things: dict[str, float]


# fmt: off
SCENES = {
    "coast": Scene({"mountain": 0.1}, {"sea": 1}, {"sand": 0.8, "grass": 0.2},
                   {"sailboat": 0.3, "boat": 0.15, "ship": 0.05},
                   {"palm": 0.4, "umbrella": 0.25, "person": 0.15, "rock": 0.15, "lighthouse": 0.1}),
    "harbour": Scene({"mountain": 0.15}, {"road": 0.6, "sand": 0.2, "grass": 0.2}, {"sea": 1},
                     {"building": 0.4, "house": 0.35, "lighthouse": 0.2, "truck": 0.1},
                     {"boat": 0.5, "ship": 0.35, "sailboat": 0.3}),
    "street": Scene({}, {"road": 0.7, "grass": 0.3}, {"road": 1},
                    {"building": 0.8, "house": 0.25, "tree": 0.25, "lamp": 0.3},
                    {"car": 0.6, "bus": 0.25, "truck": 0.15, "person": 0.25}),
    "park": Scene({"foliage": 0.25}, {"grass": 1}, {"grass": 0.6, "lake": 0.4},
                  {"tree": 0.7, "building": 0.2, "lamp": 0.15, "bench": 0.25},
                  {"person": 0.5, "flower": 0.45, "bush": 0.2, "duck": 0.4, "boat": 0.15}),
    "forest": Scene({"foliage": 0.7, "mountain": 0.1}, {"grass": 0.9, "snow": 0.1}, {"grass": 0.8, "lake": 0.2},
                    {"tree": 0.7, "pine": 0.65},
                    {"bush": 0.35, "deer": 0.3, "mushroom": 0.2, "rock": 0.15, "tent": 0.1, "duck": 0.15}),
    "farm": Scene({"mountain": 0.15}, {"field": 0.6, "grass": 0.4}, {"grass": 0.7, "field": 0.2, "road": 0.1},
                  {"barn": 0.4, "house": 0.2, "tree": 0.3, "windmill": 0.12, "fence": 0.3},
                  {"cow": 0.35, "horse": 0.25, "sheep": 0.2, "flower": 0.1}),
    "highland": Scene({"mountain": 1}, {"snow": 0.55, "grass": 0.45}, {"snow": 0.45, "grass": 0.3, "lake": 0.25},
                      {"pine": 0.6, "house": 0.2, "tent": 0.1},
                      {"rock": 0.35, "person": 0.15, "snowman": 0.2, "sheep": 0.08, "deer": 0.08, "boat": 0.15}),
    "desert": Scene({"mountain": 0.25}, {"sand": 1}, {"sand": 0.8, "road": 0.2},
                    {"pyramid": 0.25, "palm": 0.2, "tent": 0.1, "rock": 0.25},
                    {"cactus": 0.45, "camel": 0.3, "car": 0.08, "horse": 0.05}),
}
# fmt: on
GROUNDS = ("sea", "lake", "sand", "grass", "field", "road", "snow")
TAGS = tuple(sorted({"sky", "mountain", "foliage", *GROUNDS, *SPRITES}))
_FLOATING = {"boat", "sailboat", "ship", "duck"}
_DAY_SKY = {"cloud": 0.35, "sun": 0.2, "bird": 0.12, "plane": 0.05, "balloon": 0.03}
_NIGHT_SKY = {"moon": 0.7, "stars": 0.6}
#: Things that bring another along, in this order.
_COMPANIONS = (("umbrella", "person", 0.7), ("tent", "person", 0.4), ("barn", "tractor", 0.45), ("person", "dog", 0.25))
_ROOM = 3  # kinds of thing per row, so that none is hidden


class Plan(NamedTuple):
    scene: str
    light: str  # "day", "dusk" or "night"
    backdrop: str  # "mountain", "foliage" or ""
    far: str
    near: str
    in_sky: list[str]
    far_things: list[str]
    near_things: list[str]

    @property
    def tags(self) -> list[str]:
        sky = "" if self.backdrop == "foliage" else "sky"
        things = (*self.in_sky, *self.far_things, *self.near_things)
        return sorted({sky, self.backdrop, self.far, self.near, *things} - {""})


def _one(chances: dict[str, float], rng: np.random.Generator) -> str:
    """One name, or "" with the chance that is left over."""
    return [*chances, ""][int(np.searchsorted(np.cumsum(list(chances.values())) + 1e-9, rng.random()))]


def _some(chances: dict[str, float], rng: np.random.Generator) -> list[str]:
    return [name for name, chance in chances.items() if rng.random() < chance]


def _fitting(things: list[str], ground: str) -> list[str]:
    wet = ground in ("sea", "lake")
    fit = [name for name in things if (name in _FLOATING) == wet and (name != "snowman" or ground == "snow")]
    return list(dict.fromkeys(fit))[:_ROOM]


def imagine(rng: np.random.Generator) -> Plan:
    """A random scene."""
    name = list(SCENES)[rng.integers(len(SCENES))]
    scene, light = SCENES[name], _one({"day": 0.72, "dusk": 0.16, "night": 0.12}, rng)
    backdrop, far, near = (_one(chances, rng) for chances in (scene.backdrops, scene.far, scene.near))
    far_things, near_things = _fitting(_some(scene.far_things, rng), far), _fitting(_some(scene.near_things, rng), near)
    for leader, companion, chance in _COMPANIONS:
        if leader in far_things + near_things and rng.random() < chance:
            near_things = _fitting([*near_things, companion], near)
    in_sky = _some(_NIGHT_SKY if light == "night" else _DAY_SKY | {"kite": 0.15 * ("person" in near_things)}, rng)
    return Plan(
        name, light, backdrop, far, near, [] if backdrop == "foliage" else in_sky[:_ROOM], far_things, near_things
    )
