"""Made-up words, initials and numbers in several scripts."""

import string
from collections.abc import Callable, Collection
from dataclasses import dataclass

from decal.utils.rng import Rng


def _span(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


# Isolated presentation forms. The next code points hold the final, initial and medial ones.
_ARABIC_JOINING = "".join(
    map(chr, [0xFE8F, *range(0xFE95, 0xFEA9, 4), *range(0xFEB1, 0xFEED, 4), 0xFEF1])
)
_ARABIC_ENDING = "\ufe8d\ufe8d\ufea9\ufead\ufeed"
_THAI = _span(0xE01, 0xE23) + _span(0xE27, 0xE2E)
# Each script's share of words, its consonants and its vowels.
_SCRIPTS = {
    "latin": (80, "bbccddffgghhjkkllmmnnnppqrrrssstttvvwxyz", "aaaeeeiioouy"),
    "cyrillic": (4, "бвгджзклмнпрстфхцчшщ", "аеиоуыэюя"),
    "greek": (2, "βγδζθκλμνξπρστφχψ", "αεηιουω"),
    "arabic": (3, _ARABIC_JOINING, _ARABIC_JOINING + _ARABIC_ENDING * 4),
    "hebrew": (1.5, _span(0x5D0, 0x5EA), _span(0x5D0, 0x5EA)),
    "devanagari": (2, _span(0x915, 0x939), _span(0x915, 0x939) + "\u093e\u0940\u094b" * 12),
    "thai": (1.5, _THAI, _THAI + "\u0e32\u0e40\u0e42" * 5),
    "han": (6, _span(0x4E00, 0x51FF), _span(0x4E00, 0x51FF)),
}


def visual_order(word: str) -> str:
    """The word as it is laid out from left to right, with Arabic letters in their joined forms."""
    if word[0] not in _ARABIC_JOINING + _ARABIC_ENDING:
        return word
    forms = []
    for position, letter in enumerate(word):
        after = position > 0 and word[position - 1] in _ARABIC_JOINING
        before = position < len(word) - 1 and letter in _ARABIC_JOINING
        forms.append(chr(ord(letter) + (1 if after else 0) + (2 if before else 0)))
    return "".join(reversed(forms))


@dataclass(frozen=True)
class Vocabulary:
    """What marks may spell.

    Attributes:
        banned: Characters that are never written, in either case. If there are any, only Latin
            is used, because other scripts have letters of the same shapes.
        speller: Writes the Latin words of four letters or more, in place of random syllables.
    """

    banned: Collection[str] = ()
    speller: Callable[[Rng], str] | None = None

    def script(self, rng: Rng) -> str:
        """The name of a random script, such as "latin"."""
        if self.banned or self.speller:
            return "latin"
        return rng.choices(list(_SCRIPTS), [share for share, _, _ in _SCRIPTS.values()])[0]

    def _allowed(self, characters: str) -> str:
        if not self.banned:
            return characters
        banned = "".join(self.banned).lower()
        return "".join(one for one in characters if one.lower() not in banned) or "#%&*="

    def word(self, rng: Rng, script: str, length: int) -> str:
        """About `length` lower-case letters of `script`, which can mostly be pronounced."""
        if self.speller and length > 3:
            return self.speller(rng)
        consonants, vowels = map(self._allowed, _SCRIPTS[script][1:])
        if script == "han":
            length = (length + 1) // 2
        word, vowel = "", script == "latin" and rng.happens(0.22)
        for _ in range(length):
            word += rng.choice(vowels if vowel else consonants)
            vowel = not vowel and rng.happens(0.8 if length > 3 else 0.4)
        return word

    def misspell(self, rng: Rng, script: str, word: str) -> str:
        """`word` with one or two letters of `script` replaced, and sometimes one more added."""
        consonants, vowels = map(self._allowed, _SCRIPTS[script][1:])
        letters = list(word)
        for position in rng.sample(range(len(word)), rng.randint(1, 2) if len(word) > 3 else 1):
            same_kind = vowels if word[position] in vowels and len(word) > 3 else consonants
            letters[position] = rng.choice(same_kind)
        if len(word) > 3 and rng.happens(0.15):
            letters.append(rng.choice(consonants))
        return "".join(letters)

    def letter(self, rng: Rng) -> str:
        """A random Latin capital that isn't banned."""
        return rng.choice(self._allowed(string.ascii_uppercase))

    def digit(self, rng: Rng) -> str:
        """A random digit that isn't banned."""
        return rng.choice(self._allowed(string.digits))
