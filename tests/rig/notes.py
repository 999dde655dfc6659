"""Generated notes, with the forms that people and Claude write. No two statements of one writer are alike."""

from itertools import count

_SYLLABLES = ("ba", "ko", "mi", "tu", "ren", "sol", "vak", "zin", "pol", "dra", "fen", "gul")
_HAN = "山川田林森海空雨雪花鳥魚馬車門道橋塔舟灯"


class Writer:
    def __init__(self, chance):
        self.chance = chance
        self._numbers = count(len(_SYLLABLES) ** 2)

    def word(self, alphabet=_SYLLABLES):
        """A word that has not been used before."""
        number, word = next(self._numbers), ""
        while number:
            number, digit = divmod(number, len(alphabet))
            word += alphabet[digit]
        return word

    def words(self, amount):
        return " ".join(self.word() for _ in range(amount))

    def sentence(self):
        form = self.chance.random()
        if form < 0.12:
            return f"{self.word(_HAN)}は{self.word(_HAN)}で{self.word()}を{self.word(_HAN)}する。"
        if form < 0.24:
            return f"Run `{self.word()}? {self.word().title()}. X` with {self.words(3)}."
        return f"{self.words(self.chance.randint(4, 7)).capitalize()}."

    def paragraph(self):
        sentences = [self.sentence() for _ in range(self.chance.randint(1, 3))]
        return self.chance.choice([" ", "\n"]).join(sentences).split("\n")

    def items(self, depth=0):
        is_numbered, is_loose = self.chance.random() < 0.25, self.chance.random() < 0.2
        bullet, lines = self.chance.choice("-*"), []
        for number in range(1, self.chance.randint(2, 4)):
            marker = f"{number}. " if is_numbered else f"{bullet} "
            body = self.paragraph() if self.chance.random() < 0.3 else [self.sentence()]
            form = self.chance.random()
            if form < 0.25 and depth < 3:
                body += self.items(depth + 1)
            elif form < 0.33:
                body += self.fence()
            if is_loose and lines:
                lines.append("")
            lines += [marker + body[0], *(line and " " * len(marker) + line for line in body[1:])]
        return lines

    def commands(self):
        return [f"{self.word()} --{self.word()} {self.word()}" for _ in range(self.chance.randint(1, 3))]

    def fence(self):
        fence = self.chance.choice(["```", "```", "~~~", "````"])
        return [fence + self.chance.choice(["", "sh"]), *self.commands(), fence]

    def table(self):
        row = self.chance.choice(["| {} | {} |", "{} | {}"])
        rows = [row.format(self.words(2), self.words(2)) for _ in range(self.chance.randint(1, 3))]
        return [row.format(self.word(), self.word()), row.format("---", ":--"), *rows]

    def block(self):
        forms = [
            self.paragraph,
            self.items,
            self.items,
            self.fence,
            self.table,
            lambda: [f"{self.words(3).capitalize()}:", *self.chance.choice([[], [""]]), *self.items()],
            lambda: [f"**{self.word().title()}**", *self.chance.choice([[], [""]]), *self.items()],
            lambda: [f"{self.words(3).capitalize()}:", "", *(f"    {line}" for line in self.commands())],
            lambda: [f"> {line}" for line in self.chance.choice([self.paragraph, self.fence])()],
            lambda: [f"**Why:** {self.sentence()}"],
        ]
        return self.chance.choice(forms)()

    def heading(self):
        if self.chance.random() < 0.1:
            return [self.words(2).title(), "-----"]
        return [f"{self.chance.choice(['##', '##', '###'])} {self.words(2).title()}"]

    def body(self, blocks=6):
        lines = [f"# {self.word().title()}", ""] if self.chance.random() < 0.3 else []
        for _ in range(blocks):
            if self.chance.random() < 0.3:
                lines += [*self.heading(), ""]
            lines += [*self.block(), ""]
        return "\n".join(lines)

    def note(self, name, blocks=6):
        head = f"---\nname: {name}\ndescription: {self.words(4)}\ntype: project\n---\n\n"
        text = (head if self.chance.random() < 0.8 else "") + self.body(blocks)
        return text.replace("\n", "\r\n") if self.chance.random() < 0.2 else text
