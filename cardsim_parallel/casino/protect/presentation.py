"""What `protect` says: the verdict first, then the gain by depth, then how it was found."""

import json
import textwrap
from collections.abc import Sequence
from typing import Any

import tomli_w

from cardsim_parallel.casino.bets.exact import effects_table
from cardsim_parallel.casino.cards.text import RANKS, TEN
from cardsim_parallel.casino.protect.best_tags import are_alike
from cardsim_parallel.casino.protect.findings import AtCut, Findings, Gain
from cardsim_parallel.content import (
    NOTE_WIDTH,
    Page,
    Panel,
    Picture,
    Report,
    Series,
    Table,
    every_digit,
    number,
    percent,
)
from cardsim_parallel.storage.json_text import plain_data

USELESS_SHARE = 0.1  # of perfect play's gain: a count that wins less does not work
ROUGH_SHARE = 0.1  # a gain whose error is a larger share of it than this is not yet known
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
    wrapped = textwrap.fill(verdict, NOTE_WIDTH, break_on_hyphens=False)
    return Page(
        plain_data(data),
        [wrapped, *tables, _config_line(findings, asked[-1])],
        _picture(findings),
    )


def _verdict(findings: Findings, at_cut: AtCut) -> str:
    bet, odds = findings.priced
    edge = percent(abs(odds["ev"]), 2)
    if odds["ev"] > 0:
        words = [f"{bet.name} favours the player by {edge} off the top, so it needs no count."]
    else:
        words = [f"{bet.name} has a house edge of {edge} off the top."]
    words.append(f"With the cut card at {at_cut.cut}, {_what_counts_do(findings, at_cut)}")
    if bet.needs == "suits":
        words.append("Counts of suits or colours were not tried, and may win more.")
    if not at_cut.perfect:
        words.append(
            "Perfect play is out of reach, because the bet tells too many cards apart. Counts are "
            "scored by pay-offs instead, which needs far more shoes."
        )
    return " ".join(words)


def _what_counts_do(findings: Findings, at_cut: AtCut) -> str:
    best, perfect = _best_count(at_cut), at_cut.perfect
    gain, error = best.units_per_100.value or 0, best.units_per_100.se or 0
    if not perfect:
        return _beaten(findings, at_cut, best) if _wins(best) else "no count was seen to win."
    if not (ceiling := perfect.units_per_100.value or 0):
        return "it never once favoured the player in these shoes."
    computer = (
        f"A computer wins {perfect.units_per_100} units per 100 hands, on "
        f"{percent(perfect.frequency.value, 2)} of them."
    )
    if findings.priced.figures["ev"] > 0:
        return computer[0].lower() + computer[1:]
    if _wins(best) and gain > USELESS_SHARE * ceiling:
        return _beaten(findings, at_cut, best)
    is_known = (perfect.units_per_100.se or ceiling) < ROUGH_SHARE * ceiling
    if findings.candidates and not (is_known and gain + 2 * error < USELESS_SHARE * ceiling):
        if _wins(best):
            return f"a count wins {best.units_per_100} units per 100 hands. {computer}"
        return f"these shoes are too few to tell whether a count works; play more. {computer}"
    if _wins(best):
        return (
            f"a count of ranks does little, since {_why_counts_fail(findings)}. The best that was "
            f"tried wins {best.units_per_100} units per 100 hands. {computer}"
        )
    return f"no count of ranks was found to work, since {_why_counts_fail(findings)}. {computer}"


def _why_counts_fail(findings: Findings) -> str:
    bet, odds = findings.priced
    if are_alike(list(odds["effects_of_removal"].values())):
        return "all ranks matter alike"
    uneven = "how unevenly the cards are left"
    return f"the bet turns on {f'suits, and on {uneven}' if bet.needs == 'suits' else uneven}"


def _wins(count: Gain) -> bool:
    return (count.units_per_100.value or 0) > 2 * (count.units_per_100.se or 0)


def _best_count(at_cut: AtCut) -> Gain:
    """Give the count that was chosen; or, if only others were seen to win, the best of those."""
    winners = [at_cut.best] if _wins(at_cut.best) else list(filter(_wins, at_cut.counts))
    return max(winners, key=lambda x: x.units_per_100.value or 0, default=at_cut.best)


def _beaten(findings: Findings, at_cut: AtCut, best: Gain) -> str:
    assert best.count
    words = (
        f"a count beats it: the {best.count.name} tags, bet at {best.trigger:+} or more, win "
        f"{best.units_per_100} units per 100 hands, on {percent(best.frequency.value, 2)} of them."
    )
    if at_cut.perfect:
        share, ceiling = percent(best.share_of_perfect.value, 0), at_cut.perfect.units_per_100
        words += f" That is {share} of the {ceiling} that a computer wins."
    if findings.main_bet and best.break_even_stake.value:
        words += (
            f" It pays for a {findings.main_bet.name} bet on every hand if it is "
            f"{best.break_even_stake.value:.3g} times as large as that bet."
        )
    return words


def _config_line(findings: Findings, at_cut: AtCut) -> str:
    best, bet = at_cut.best, findings.priced.bet
    if not best.count or best.trigger is None:
        return ""
    name = json.dumps(bet.name, ensure_ascii=False)
    count = (
        f'name = "found", bet = {name}, trigger = {best.trigger}, tags = {best.count.tags.listed}'
    )
    return f"The count marked *, for [game]:\n{findings.counts_key} = [{{ {count} }}]"


def _ways(at_cut: AtCut) -> dict[str, Gain]:
    counts = {f"{x.count.name[0].upper()}{x.count.name[1:]}": x for x in at_cut.counts if x.count}
    return ({PERFECT_PLAY: at_cut.perfect} if at_cut.perfect else {}) | counts


def _gain_table(findings: Findings, at_cut: AtCut, shoes: int, with_note: bool) -> Table:
    header = ["", "Trigger", "Hands bet", "Mean edge", "Units per 100", "Of perfect", "DI", "Stake"]
    rows = [
        [
            name + " *" * (gain is at_cut.best and gain.trigger is not None),
            ""
            if gain is at_cut.perfect
            else "none"
            if gain.trigger is None
            else f"{gain.trigger:+}",
            percent(gain.frequency.value, 2),
            percent(gain.edge.value, 2),
            str(gain.units_per_100),
            "" if gain is at_cut.perfect else percent(gain.share_of_perfect.value, 0),
            str(gain.desirability),
            number(gain.break_even_stake.value, 2),
        ]
        for name, gain in _ways(at_cut).items()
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
    return Table(
        f"What can be won with the cut card at {at_cut.cut}", header, rows, note * with_note
    )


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
        "best with the effects of removal. One rank is counted against all the others. Triggers "
        "are true counts: the running count x 52 / unseen cards."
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


def protection_report(page: Page, rules: str) -> Report:
    data = page.data
    tables = {"run": {"seed": data["seed"]}, "game": data["settings"]["game"]}
    cuts = ",".join(map(str, data["settings"]["cuts"]))
    return Report(
        title=f"Game protection: {data['bet']}",
        warning="",
        sentence=data["verdict"],
        rules=rules,
        tables=[part for part in page.parts if isinstance(part, Table)],
        settings_note=(
            f"Saved as a config, and given to protect with --cuts {cuts} --shoes {data['trials']}, "
            "these settings give the same results on any machine."
        ),
        settings=tomli_w.dumps(tables),
        pictures=[page.picture] if page.picture else [],
    )
