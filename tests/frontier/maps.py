"""Toy worlds whose places are letters. A move's command is the code of the letter it leads to."""

from ae_jax.frontier.atlas import Atlas
from ae_jax.frontier.routes import leg_of, view_of


def place(letter):
    return view_of(letter, "").place


def deed(where, action, gain=0, before="", after=""):
    """`before` and `after` are inventories."""
    return leg_of(view_of(where, before), action, view_of(where, after), gain)


def move(start, end, gain=0):
    return leg_of(view_of(start, ""), ord(end), view_of(end, ""), gain)


def walk(places):
    return tuple(map(move, places, places[1:]))


def atlas_of(*walks):
    atlas = Atlas()
    for leg in sum(map(walk, walks), ()):
        atlas.note_effect(leg, 0)
    atlas.redraw()
    return atlas
