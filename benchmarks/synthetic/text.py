"""Invents source code, records and commit messages."""

from random import Random

_NOUNS = """account batch buffer cache channel client cursor event export gateway handler invoice journal
lease ledger limit message order parser payment plan queue quota refund replica report request router
schema session shard snapshot socket stream tenant ticket volume webhook worker writer"""
_VERBS = "build count close drain encode fetch flush load merge notify open resize read renew sort split"
NOUNS, VERBS = _NOUNS.split(), _VERBS.split()
_OPENINGS = ["Under load", "After a restart", "In the last release", "During a failover", "For large tenants"]
_CAUSES = ["because", "unless", "before", "even when", "so long as"]
_SECTIONS = {"Context": 3, "Decision": 2, "Alternatives": 1, "Consequences": 2}


class Writer:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._sentences = [self._sentence() for _ in range(2000)]

    def title(self) -> str:
        first, second = self._random.sample(NOUNS, 2)
        return f"{self._random.choice(VERBS).capitalize()} the {first} before the {second}"

    def paragraph(self) -> str:
        return " ".join(self._random.choices(self._sentences, k=self._random.randint(2, 5)))

    def record_body(self, mention: str) -> str:
        """About 3 KB."""
        parts = []
        for heading, paragraphs in _SECTIONS.items():
            parts += [f"## {heading}", *(self.paragraph() for _ in range(paragraphs))]
            if heading == "Decision" and mention:
                parts.append(f"This is done in `{mention}`.")
        return "\n\n".join(parts) + "\n"

    def function(self) -> str:
        verb, other = self._random.sample(VERBS, 2)
        first, second, third = self._random.sample(NOUNS, 3)
        return (
            f"def {verb}_{first}_{second}({first}, {third}):\n"
            f"    {second} = {third}.{other}({first}.id, timeout={self._random.randrange(900)})\n"
            f"    if {second}.{third}_count > {self._random.randrange(9000)}:\n"
            f'        raise ValueError("cannot {verb} the {first} of this {third}")\n'
            f"    return {first}.{verb}({second})\n"
        )

    def _sentence(self) -> str:
        pick = self._random.choice
        return (
            f"{pick(_OPENINGS)} the {pick(NOUNS)} must {pick(VERBS)} each {pick(NOUNS)}"
            f" {pick(_CAUSES)} the {pick(NOUNS)} can {pick(VERBS)} its {pick(NOUNS)}."
        )
