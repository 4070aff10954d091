"""Charts and records in the forms that people publish them in."""

import csv
import re

from support import DATA

SAVED = DATA / "as-saved"


BASIC = (SAVED / "basic.csv").read_text()
HEADER, *ROWS = csv.reader(BASIC.splitlines())


def chart(header=HEADER, label=str, play=str, join=",".join, above="", below=""):
    rows = [header, *([label(name), *map(play, cells)] for name, *cells in ROWS)]
    return above + "".join(join(row) + "\n" for row in rows) + below


def quoted(row):
    return ",".join(f'"{cell}"' for cell in row)


def pairs(spell):
    return lambda name: spell(name[0]) if len(name) == 2 else name


def plays(hit, stand, split, double_or_hit, double_or_stand):
    return {"H": hit, "S": stand, "P": split, "Dh": double_or_hit, "Ds": double_or_stand}.get


NAMES = dict(
    zip(
        "23456789TA",
        ["Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten", "Ace"],
        strict=True,
    )
)


SPELLED = plays("Hit", "Stand", "Split", "Double if allowed, otherwise hit", "Double, else stand")


CHARTS = {
    "fallbacks spelled out": chart(play=SPELLED, join=quoted),
    "words lined up": chart(play=SPELLED, join=lambda row: "".join(x.ljust(36) for x in row)),
    "slashes": chart(play=plays("hit", "stay", "SP", "D/H", "Double/Stand")),
    "short words": chart(play=plays("H", "ST", "Y", "DBL", "Dbl or stand")),
    "single spaces": chart(join=" ".join, above="Basic strategy for 6 decks\n"),
    "markdown": chart(join=lambda row: f"| {' | '.join(row)} |").replace(
        "\n", "\n|" + "---|" * 11 + "\n", 1
    ),
    "dealer in words": chart(["", *(f"Dealer {x}" for x in HEADER[1:])]),
    "tens together": chart([*HEADER[:-2], "10/J/Q/K", "1"]),
    "respelled numbers": chart(
        ["", *(f"{n}.0" for n in range(2, 12))], lambda x: re.sub(r"hard (\d+)", r"\1.0", x)
    ),
    "full width": chart().translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)}),
    "pairs by name": chart(label=pairs(lambda x: f"{NAMES[x]},{NAMES[x]}"), join=quoted),
    "pairs as plurals": chart(label=pairs(lambda x: NAMES[x] + ("es" if x == "6" else "s"))),
    "pairs of": chart(label=pairs(lambda x: f"Pair of {x}'s")),
    "faces and elevens": chart(label=pairs(lambda x: {"T": "K-K", "A": "11-11"}.get(x, 2 * x)))
    + "QQ"
    + ",S" * 10,
    "soft by name": chart(
        label=lambda x: f"Ace {int(x[5:]) - 11}" if x[5:] > "12" and "soft" in x else x
    ),
    "impossible rows": chart(
        below="".join(f"{x}{',S' * 10}\n" for x in ("hard 0", "soft 7", "23", "bust", "BJ"))
    ),
    "never split left out": re.sub("(55|TT),.*\n", "", chart()),
    "notes": chart(
        below="\nNotes:\n16 v 10: stand on three cards, hit otherwise\n"
        "Dh,double,Ds,double or stand\n1. Never take insurance\nSplit 8s, always\n"
    ),
}


SHOES = ["BPPTB", "PBB", "TBP"]


def lines(words="BPT", between="", end="", start=""):
    say = dict(zip("BPT", words, strict=True)).get
    return "".join(
        start.format(n) + between.join(map(say, x)) + end + "\n" for n, x in enumerate(SHOES, 1)
    )


def rows(header, row, words="BPT", after=""):
    say = dict(zip("BPT", words, strict=True))
    shoes = (
        "".join(row.format(shoe=n, hand=i, result=say[x]) + "\n" for i, x in enumerate(shoe, 1))
        for n, shoe in enumerate(SHOES, 1)
    )
    return header + "\n" + "".join(shoe + after for shoe in shoes)


RECORDS = {
    "simplified Chinese": lines("庄闲和", "、", start="第{}靴："),  # noqa: RUF001
    "Chinese phrases": lines(["莊家贏", "閒家贏", "和局"], " "),
    "Korean": lines("뱅플무"),
    "phrases": lines(["Banker wins", "Player wins", "Tie hand"], ", "),
    "punto banco": lines(["Banco", "Punto", "Égalité"], ";"),
    "E run on": lines(end="E").replace("BBE", "BB E").replace("BPE", "BP E"),
    "one line": lines(between=" ", end=" END ").replace("\n", ""),
    "headings": lines(start="Shoe {}:\n"),
    "a last END": lines() + "END",
    "a hand a line, marked": lines(between="\n", end="\nNew shoe"),
    "a hand a line, headed": lines(between="\n", start="--- Shoe {} ---\n"),
    "a hand a line, numbered": rows("", "{hand}. {result}"),
    "Chinese header": rows("靴号,局数,结果", "{shoe},{hand},{result}", "庄闲和"),
    "traditional header": rows("靴號\t局號\t結果", "{shoe}\t{hand}\t{result}", "莊閒和"),
    "Korean header": rows(
        "슈 번호,회차,결과", "{shoe},{hand},{result}", ["뱅커 승", "플레이어 승", "타이"]
    ),
    "phrases in the header": rows("No. of Shoe,Game #,Who won", "{shoe},{hand},{result}"),
    "rounds restart": rows("Round,Winning hand", "{hand}.0,{result}"),
    "a marker row": rows("time,result", "20:15,{result}", after="End of shoe\n"),
    "a marker and a shoe column": rows("shoe,result", "{shoe},{result}", after=",END\n"),
    "a row a shoe": "date,results\n" + lines(start="May {},"),
    "markdown": rows("| shoe | winner |\n|---|---|", "| {shoe} | {result} |"),
    **{
        f"shoe 1 as {cell}": rows("shoe;hand;winner", "{shoe};{hand};{result}").replace(
            "\n1;3", f"\n{cell};3"
        )
        for cell in ("1.0", "1,00", "001", "'1", "\uff11", "1.00E+00", "1\u00a0")
    },
}
