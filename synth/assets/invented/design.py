"""The random choices behind one mark, kept apart by part so that a look-alike can change one."""

import numpy as np

from decal.utils.rng import Rng
from synth.assets.invented.typefaces import Face, other_face, sample_face
from synth.assets.invented.words import Vocabulary


class Design:
    """Hands out a random stream for each part of a mark.

    Args:
        seed: Designs with one seed have the same layout and colours.
        vocabulary: What the mark may spell.
        changes: A new seed for each of the parts that are to differ.
    """

    def __init__(
        self, seed: int, vocabulary: Vocabulary, changes: dict[str, int] | None = None
    ) -> None:
        self.seed = seed
        self.vocabulary = vocabulary
        self.changes = changes or {}
        self.parts: dict[str, float] = {}
        """The parts drawn so far, each with how likely a look-alike is to differ in it."""
        self.words: list[str] = []
        """The words and numbers written so far."""
        self.figures: list[np.ndarray] = []
        """The masks of the figures drawn so far."""

    def fixed(self, name: str) -> Rng:
        """The stream for choices that all look-alikes share."""
        return Rng(self.seed, "fixed", name)

    def part(self, name: str, weight: float = 1) -> Rng:
        """The stream for the part `name`. `weight` is the odds that a look-alike differs in it."""
        self.parts[name] = weight
        return Rng(self.seed, name, self.changes.get(name))

    def word(self, name: str, script: str, length: int) -> str:
        """The part `name`: `length` letters of a `script`. A look-alike changes one or two."""
        word = self.vocabulary.word(self.fixed(name), script, length)
        rng = self.part(name, 4)
        if name in self.changes:
            word = self.vocabulary.misspell(rng, script, word)
        self.words.append(word)
        return word

    def face(self, name: str, script: str, weight: float = 1) -> Face:
        """A typeface, which a look-alike replaces with one of another style.

        Args:
            name: The part that is set in it.
            script: What it must be able to write.
            weight: As for `part`.
        """
        part = f"{name} face"
        face, rng = sample_face(self.fixed(part), script), self.part(part, weight)
        return other_face(rng, script, face) if part in self.changes else face
