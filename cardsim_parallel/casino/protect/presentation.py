"""What `protect` says: the verdict first, then the gain by depth, then how it was found."""

import textwrap
from collections.abc import Sequence
from typing import Any

from cardsim_parallel.casino.bets.exact import effects_table
from cardsim_parallel.casino.cards.text import RANKS, TEN
from cardsim_parallel.casino.protect.findings import AtCut, Findings, Gain
from cardsim_parallel.report.content import (
    Page,
    Panel,
    Picture,
    Series,
    Table,
    every_digit,
    number,
    percent,
)
from cardsim_parallel.report.json_text import plain_data
from cardsim_parallel.report.text import NOTE_WIDTH

USELESS_SHARE = 0.1  # of perfect play's gain: a count that wins less does not work
PERFECT_PLAY = "Perfect play"


def protection_page(findings: Findings, cuts: Sequence[int], shoes: int) -> Page:
    """`cuts` are those asked for. The verdict is about the deepest."""
    asked = [x for x in findings.by_depth if x.cut in cuts]
    verdict, (bet, odds) = _verdict(findings, asked[-1]), findings.priced
    data: dict[str, Any] = {
        "bet": bet.name,
        "verdict": verdict,
        **odds,
        "scored_by": "exact edge" if asked[-1].perfect else "pay-offs",
        "counts": [candidate.figures() for candidate in findings.candidates],
        "cuts": [x.figures() for x in asked],
        "by_depth": [x.figures() for x in findings.by_depth],
    }
    effects = effects_table({bet.name: odds["effects_of_removal"]})
    tables = [
        *(_gain_table(findings, x, shoes, with_note=x is asked[0]) for x in reversed(asked)),
        *([_tags_table(findings)] if findings.candidates else []),
        Table("Effects of removal, in percentage points", effects.header, effects.rows),
        _return_table(findings),
    ]
    return Page(
        plain_data(data),
        [textwrap.fill(verdict, NOTE_WIDTH, break_on_hyphens=False), *tables],
        _picture(findings),
    )


def _verdict(findings: Findings, at: AtCut) -> str:
    (bet, odds), best, perfect = findings.priced, at.best, at.perfect
    side = "house" if odds["ev"] <= 0 else "player's"
    words = [f"{bet.name} has a {side} edge of {percent(abs(odds['ev']), 2)} off the top."]
    gain, error = best.units_per_100.value or 0, best.units_per_100.se or 0
    ceiling = perfect.units_per_100.value or 0 if perfect else 0
    where = f"With the cut card at {at.cut},"
    if perfect and not ceiling:
        return (
            f"{words[0]} {where} it never favoured the player in these shoes: nothing can beat it."
        )
    if best.count and best.trigger is not None and gain > max(2 * error, USELESS_SHARE * ceiling):
        words.append(
            f"{where} a count beats it: the {best.count.name} tags, bet at {best.trigger:+} or "
            f"more, win {best.units_per_100} units per 100 hands, on "
            f"{percent(best.frequency.value, 2)} of them."
        )
        if perfect:
            share = percent(best.share_of_perfect.value, 0)
            words.append(f"That is {share} of the {perfect.units_per_100} that a computer wins.")
        if findings.main_bet and best.break_even_stake.value:
            words.append(
                f"It pays for a {findings.main_bet.name} bet on every hand if it is "
                f"{best.break_even_stake.value:.3g} times as large as that bet."
            )
    elif perfect:
        why = "suits" if bet.needs == "suits" else "how unevenly the cards are left"
        words.append(
            f"{where} no count of ranks can work, since the bet turns on {why}. A computer wins "
            f"{perfect.units_per_100} units per 100 hands, on "
            f"{percent(perfect.frequency.value, 2)} of them."
        )
    else:
        words.append(f"{where} no count of ranks was seen to win.")
    if not perfect:
        words.append(
            "Perfect play is out of reach, because the bet tells too many cards apart. Counts are "
            "scored by pay-offs instead, which needs far more shoes."
        )
    return " ".join(words)


def _ways(at: AtCut) -> dict[str, Gain]:
    counts = {f"{x.count.name[0].upper()}{x.count.name[1:]}": x for x in at.counts if x.count}
    return ({PERFECT_PLAY: at.perfect} if at.perfect else {}) | counts


def _gain_table(findings: Findings, at: AtCut, shoes: int, with_note: bool) -> Table:
    header = ["", "Trigger", "Hands bet", "Mean edge", "Units per 100", "Of perfect", "DI", "Stake"]
    rows = [
        [
            name + " *" * (gain is at.best and gain.trigger is not None),
            "" if gain is at.perfect else "none" if gain.trigger is None else f"{gain.trigger:+}",
            percent(gain.frequency.value, 2),
            percent(gain.edge.value, 2),
            str(gain.units_per_100),
            "" if gain is at.perfect else percent(gain.share_of_perfect.value, 0),
            number(gain.desirability.value, 1),
            number(gain.break_even_stake.value, 2),
        ]
        for name, gain in _ways(at).items()
    ]
    note = (
        f"From {shoes:,} shoes; ± is a standard error. Other shoes chose the triggers, and the "
        "count marked *. Perfect play bets whenever the unseen cards favour it. DI, the "
        "desirability index, is 1,000 x a hand's mean win over its SD."
    )
    if findings.main_bet:
        note += (
            " Stake is the side bet whose gain pays for one unit on "
            f"{findings.main_bet.name} every hand."
        )
    else:
        header, rows = header[:-1], [row[:-1] for row in rows]
    return Table(f"What can be won with the cut card at {at.cut}", header, rows, note * with_note)


def _tags_table(findings: Findings) -> Table:
    faces = any(x.tags.tells_tens_apart for x in findings.candidates)
    ranks = RANKS if faces else RANKS[: TEN + 1]
    rows = [
        [
            x.name[0].upper() + x.name[1:],
            *(every_digit(tag / x.tags.scale) for tag in x.tags.by_rank[: len(ranks)].tolist()),
            number(x.correlation, 3),
        ]
        for x in findings.candidates
    ]
    note = (
        "A level's tags are the balanced whole numbers, none beyond that level, that correlate "
        "best with the effects of removal. Triggers are true counts: the running count x 52 / "
        "unseen cards."
    )
    return Table("Tags", ["", *ranks, "Correlation"], rows, note)


def _return_table(findings: Findings) -> Table:
    table, odds = findings.priced.return_table(), findings.priced.figures
    note = f"It wins on {percent(odds['hit_rate'], 2)} of hands, and its SD is {odds['sd']:.3f}."
    return Table(table.title, table.header, table.rows, note)


def _picture(findings: Findings) -> Picture:
    cuts, ways = [x.cut for x in findings.by_depth], list(map(_ways, findings.by_depth))
    series = [
        Series.of(cuts, [at_cut[name].units_per_100 for at_cut in ways], name, "joined")
        for name in ways[0]
    ]
    title = f"What can be won from {findings.priced.bet.name}"
    panel = Panel(title, "Cards in front of the cut card", "Units per 100 hands", series, ("", 0))
    caption = "The gain by depth, with 95% intervals. Each count has its best trigger at each cut."
    return Picture("gain_by_depth", caption, [panel])
