"""Lists of index plays as people write them give the same plays as a config's tables."""

import re
from pathlib import Path

import pytest
from support import game_of

from cardsim_parallel.casino.blackjack.chart import Row
from cardsim_parallel.errors import InputError

HEADER = "hand,dealer,play,index\n"
TYPED = [
    {"play": "insure", "index": 3},
    {"hand": 16, "dealer": "T", "play": "stand", "index": 0},
    {"hand": 13, "dealer": 2, "play": "hit", "index": -1},
    {"hand": "A8", "dealer": 6, "play": "double", "index": 1},
    {"hand": "TT", "dealer": 6, "play": "split", "index": 4},
]
LISTS = {
    "markdown": """# My plays
| **Player Hand** | Dealer's up card | Action | True count |
|:--|--|--|--:|
| Insurance | A | Take | TC ≥ +3 |
| Hard 16 | 10 | **Stand** | 0 or more |
| Hard 13 | 2 | Hit (otherwise stand) | TC < \N{MINUS SIGN}1 |

## Soft totals
| Hand | Dealer | Deviation | Index |
|--|--|--|--|
| 19 | 6 (S17) | Double | `+1` |

## Pairs
| Hand | Dealer | Deviation | Index |
|--|--|--|--|
| 10,10 (20) | 6 | Split | 4+ |
""",
    "one column": "Situation;Index;Play\nTake insurance;>= 3;\n16 vs 10;> -1;Stand\n"
    "13v2;<= -2;Hit\nA,8 vs. 6;+1 (0 if H17);Double down\nTTv6;at least +4;Split",
    "numbered": "#,Play,Index,Action\n1,Insurance,+3 or higher,Take insurance\n2,16 v T,0,S\n"
    "3,13 v 2,-2 or less,H\n4,A8 v 6,above 0,D\n5,TT v 6,4,P",
    "known by contents": "Play|Usually|Index|True Count\nInsurance|Decline|Take|+3 or higher\n"
    "16 vs 10|Hit|Stand|0 or higher\n13 vs 2|Stand|Hit|-2 or lower\nA8 vs 6|Stand|Double|1\n"
    "TT vs 6|Stand|Split|4",
    "phrases": "Hand,Index,Deviation\nInsurance,3,Take it\n16 v T,0,Stand at/above 0; hit below\n"
    "13 v 2,-1,Hit below; stand above\nA8 v 6,0,Double above 0\nTT v 6,+4,Split tens",
    "directions": "Type,Hand,Upcard,When,TC,Action\n,,A,>=,3,Insure\nhard,16,T,≥,0,Stand\n"
    "hard,13,2,below,-1,Hit\nsoft,19,6,>,0,Double\npair,20,6,at or above,4,Split",
}


def game(text, **rules):
    Path("plays.csv").write_text(text, encoding="utf-8")
    return game_of("blackjack", count="hi-lo", deviations=["plays.csv"], **rules)


@pytest.mark.parametrize("form", LISTS)
def test_a_list_as_people_write_it(form):
    typed = game_of("blackjack", count="hi-lo", deviations=TYPED)
    assert game(LISTS[form]).player.indices == typed.player.indices


@pytest.mark.parametrize(
    ("index", "counts"),
    [
        ("1", [1, 2]),
        (">= 1", [1, 2]),
        ("> 1", [2]),
        ("< 1", [-1, 0]),
        ("≤ +1", [-1, 0, 1]),
        ("0 (or less)", [-1, 0]),
        ("-1-", [-1]),
    ],
)
def test_each_comparison_takes_in_just_its_counts(index, counts):
    when = game(f"{HEADER}16,T,stand,{index}").player.indices.plays[Row("hard", 16), 10]["stand"]
    assert [count for count in range(-1, 3) if when.holds(count)] == counts


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER, "has a header, but no plays"),
        ("hand,dealer,index\n16,T,0", "line 1: the header has no column named play"),
        ("hand,dealer,play\n16,T,stand", "no column named index"),
        ("hand,play,index\n16,stand,0", "line 2: the header has no column named dealer"),
        ("dealer,play,index\nT,stand,0", "no column named hand"),
        ("hand,dealer,action,deviation,index\n16,T,hit,stand,0", "name the right column play"),
        (HEADER + "12,4,hit,0-", "write < 0 or <= 0"),
        (HEADER + "13,2,hit,1-", "is not a number"),
        (HEADER + "13,2,hit,(1)", "is not a number"),
        (HEADER + "16,T,stand,1 to 3", "is not a number"),
        (HEADER + "16,T,hit,>= 3", "hit is always made below"),
        (HEADER + "16,T,stand (if below),3", "holds a comparison"),
        (HEADER + "16,T,stand at 2,3", "has the index 2, but its index is 3"),
        (HEADER + "16,T,stand if hungry,3", "neither its hand nor a comparison"),
        (HEADER + "A8 (18),6,double,1", "is not a hand"),
        (HEADER + "Insurance,A,decline,3", "play cannot be"),
        ("hand,dealer,play,index,below\n16,T,stand,>= 0,true", "says both < and >="),
    ],
)
def test_a_list_in_doubt_is_refused_by_its_cause(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        game(text)


def test_unrounded_counts_have_no_next_count():
    with pytest.raises(InputError, match="write the index with >= or <"):
        game(HEADER + "16,T,stand,> 0", rounding="none")


def test_what_is_passed_over_is_named():
    found = game(f"{HEADER}16 (3+ cards),T,stand,0\nInsure at TC 3 or more\n16,T,stand,1")
    assert [notice[:17] for notice in found.labels.notices] == [
        f"plays.csv: line {n}" for n in (2, 3, 4)
    ]
    assert found.revision == 1


@pytest.mark.parametrize(
    ("text", "revision"),
    [
        ("type,hand,dealer,play,index\nhard,16,T,stand,0", 1),
        ("type,hand,dealer,play,index\nsoft,19,6,double,1", 3),
        ("hand,dealer,play,index,when\n16,T,stand,0,>=", 1),
        ("hand,dealer,play,index,when\n16,T,stand,0,-", 1),
        ("hand,dealer,play,index,when\n16,T,stand,0,>", 3),
    ],
)
def test_a_column_that_changes_a_play_raises_the_revision(text, revision):
    assert game(text).revision == revision
