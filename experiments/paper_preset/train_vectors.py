"""Trains 300-d word2vec vectors on Zork's replies to random commands.

A stand-in for the published vectors where those can't be downloaded. No walkthrough is played.
Usage: python train_vectors.py OUT.bin
"""

import sys

import numpy as np
from gensim.models import Word2Vec

from ae_jax.dqn.vectors import WORD
from ae_jax.games.actors import Actors
from ae_jax.games.tasks import load_task

GAMES, EPISODES, STEPS = 20, 3, 1000


def game_text():
    rng, texts = np.random.default_rng(0), set()
    zork = load_task("zork", actions="a3")
    commands = zork.commands * 3 + load_task("egg", actions="a2").commands
    with Actors(zork, GAMES) as actors:
        for _ in range(EPISODES):
            actors.reset(range(GAMES), rng.integers(1, 2**30, GAMES))
            for _ in range(STEPS):
                outcomes = actors.step(range(GAMES), rng.choice(commands, GAMES))
                texts.update(text for o in outcomes for text in (o.reply, o.look, o.inventory))
                over = [game for game, o in enumerate(outcomes) if o.terminal or o.fault]
                actors.reset(over, rng.integers(1, 2**30, len(over)))
    return [WORD.findall(text.lower()) for text in sorted(texts)]


if __name__ == "__main__":
    model = Word2Vec(game_text(), vector_size=300, min_count=1, sg=1, epochs=20, workers=1, seed=0)
    model.wv.save_word2vec_format(sys.argv[1], binary=True)
    print(f"{len(model.wv)} words")
