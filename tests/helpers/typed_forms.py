"""One chart, and one record of two shoes, as people type and save them."""

import re

CLEAN = """hand,2,3,4,5,6,7,8,9,T,A
5-8,H,H,H,H,H,H,H,H,H,H
9-11,D,D,D,D,D,D,D,D,H,H
12-15,S,S,S,S,S,H,H,H,H,H
16,S,S,S,S,S,H,H,R,R,Rs
17+,S,S,S,S,S,S,S,S,S,S
A2-A6,H,H,H,D,D,H,H,H,H,H
A7,S,Ds,Ds,Ds,Ds,S,S,H,H,H
A8+,S,S,S,S,S,S,S,S,S,S
22-77,Ph,Ph,P,P,P,P,H,H,H,H
88,P,P,P,P,P,P,P,P,P,Rp
99,P,P,P,P,P,S,P,P,S,S
TT,S,S,S,S,S,S,S,S,S,S
AA,P,P,P,P,P,P,P,P,P,P
"""


HEADER = CLEAN.splitlines()[0]


def relabel(**labels):
    return "".join(
        labels.get(f"_{x.split(',')[0]}", x.split(",")[0]) + x[x.index(",") :]
        for x in CLEAN.splitlines(True)
    )


CHARTS = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").lower(),
    "tabs, no corner": CLEAN.replace(",", "\t").removeprefix("hand"),
    "no corner cell": CLEAN.removeprefix("hand,"),
    "spaces and case": CLEAN.replace(",", " , ").upper(),
    "10 and 11": CLEAN.replace("T,A\n", "10,11\n").replace(",D,", ",Dh,").replace(",R,", ",Rh,"),
    "ace first": "".join(
        re.sub(r"^([^,]*),(.*),(\w+)$", r"\1,\3,\2", x) + "\n" for x in CLEAN.splitlines()
    ),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "titles": "Dealer hits soft 17,,,\n,Dealer's card,,\n" + CLEAN + ",,,\nH = hit,S = stand\n",
    "sections": CLEAN.replace("A2-A6", f"Soft totals,,\n{HEADER}\n13-17").replace(
        "\n22", f"\nPairs{HEADER[4:]}\n22"
    ),
    "words": relabel(_16="hard 16", _A7="Soft 18", _88="pair 8s", _TT="1010"),
    "letters": relabel(_16="H16", _A7="S18", _88="8-8", _AA="A/A").replace("5-8,", "8 or less,"),
    "quoted commas": relabel(_A7='"A,7"', _88='"8,8"', _TT='"10,10"'),
    "bare commas": relabel(_A7="A,7", _88="8,8", _TT="10,10", _AA="A,A"),
}


HAND_ROWS = "1,1,B\n1,2,P\n1,3,P\n1,4,T\n1,5,B\n2,1,P\n2,2,B\n2,3,B\n"


RECORDS = [
    "BPPTB\nPBB",
    "bpptb   \rpbb     \r",
    "\ufeffBPPTB\r\n\r\nPBB\r\n",
    "My shoes, March 2024\n\nBPPTB\nPBB\n",
    "# from table 4\nBPPTB\n# after lunch\nPBB\n",
    "1,B,P,P,T,B\n2,P,B,B,,\n,,,,,\n3,,,,,\n",
    "Shoe;1;2;3;4;5\n1;B;P;P;T;B\n2;P;B;B;;\n",
    ",1,2,3,4,5\n1,B,P,P,T,B\n2,P,B,B\n",
    "sep=;\n1;B;P;P;T;B\n2;P;B;B\n",
    "shoe\thand 1\thand 2\n1\tB\tP\tP\tT\tB\n2\tP\tB\tB\t\t\n",
    "1 B P P T B\n2 P B B\n",
    "1. BPPTB\n2. PBB\n",
    "Shoe 1: BPP TB\nShoe 2: PBB\n",
    '"1","B","P","P","T","B"\n"2","P","B","B","",""\n',
    "Banker,Player,Player,Tie,Banker\nPLAYER, banker, Banker\n",
    "shoe,result\n1,BPPTB\n2,PBB\n",
    "shoe,result\n1,B,P,P,T,B\n2,P,B,B\n",
    "shoe,hand,winner\n" + HAND_ROWS,
    "Table 4,,\n,,\n" + ("Shoe No,Hand #,Result\n" + HAND_ROWS).replace(",", ";"),
    ("shoe,hand,winner\n" + HAND_ROWS).replace(",", " "),
    "shoe,hand,winner\n" + HAND_ROWS.replace("2,1,", "shoe,hand,winner\n2,1,"),
    "shoe,hand,winner\n" + HAND_ROWS.replace("1,1,B", "1,1,B,PP"),
    "winner,note,shoe\nBanker,x,a\nPlayer,,\nplayer,,\nTie,,\nB,,\nP,,b\nB,,b\nB,,b\n",
]
