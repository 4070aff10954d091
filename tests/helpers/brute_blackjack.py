"""A round's expected net from a tiny shoe, by dealing it in every order. No formula is used."""

import functools

import plain_rules as plain
from plain_rules import Held, total, value


def expected_net(rules, chart, cards, dealt=(), first_play=None):
    """The net of playing by a chart, from a shoe of these cards.

    `dealt` may give our first two cards and the up card, and `first_play` what is done with them.
    """
    loses_every_bet = not rules["hole_card"] and not rules["original_bets_only"]

    def over_draws(shoe, then):
        assert shoe, "the shoe ran out"
        return sum(
            shoe.count(card)
            / len(shoe)
            * then(card, shoe[: (i := shoe.index(card))] + shoe[i + 1 :])
            for card in set(shoe)
        )

    def by_value(cards):
        return tuple(
            sorted(str(value(card)).replace("11", "A").replace("10", "T") for card in cards)
        )

    @functools.cache
    def decide(held, up, hands):
        return plain.decide(rules, chart, held, up, hands)

    @functools.cache
    def chances(shoe, dealer):
        """The chances of the dealer's results."""
        if len(dealer) == 2 and total(dealer)[0] == 21:
            return {"blackjack": 1}
        if not plain.dealer_hits(rules, dealer):
            return {total(dealer)[0]: 1}
        assert shoe, "the shoe ran out"
        found = {}
        for i, card in enumerate(shoe):
            for result, chance in chances(
                shoe[:i] + shoe[i + 1 :], by_value((*dealer, card))
            ).items():
                found[result] = found.get(result, 0) + chance / len(shoe)
        return found

    @functools.cache
    def nets(held, up):
        results = ["blackjack", *range(17, 27)]
        return {result: float(plain.net(rules, held, up, result)) for result in results}

    @functools.cache
    def player(shoe, dealer, held, waiting, done):
        """The net of this hand and those `waiting`, after so many are `done`.

        It comes with the chances of the dealer's results, which settle the earlier hands too.
        """
        up = value(dealer[0])
        play = "hit"
        if len(held.cards) > 1:
            play = decide(held, up, 1 + len(waiting) + done)
        return make(play, shoe, dealer, held, waiting, done)

    def make(play, shoe, dealer, held, waiting, done):
        if play == "split":
            kept, added = plain.split(rules, held)
            return player(shoe, dealer, kept, (*waiting, added), done)
        if play in ("hit", "double"):
            assert shoe, "the shoe ran out"
            raised = plain.doubled(rules, held) if play == "double" else held
            mean, results = 0, {}
            for card in set(shoe):
                place, share = shoe.index(card), shoe.count(card) / len(shoe)
                cards = raised.plus(card).cards
                cards = tuple(sorted(cards)) if len(cards) > 2 else cards
                rest = shoe[:place] + shoe[place + 1 :]
                net, later = player(rest, dealer, raised._replace(cards=cards), waiting, done)
                mean += share * net
                for result, chance in later.items():
                    results[result] = results.get(result, 0) + share * chance
            return mean, results
        if play == "surrender":
            held = plain.given_up(rules, held)
        if waiting:
            later_net, results = player(shoe, dealer, waiting[0], waiting[1:], done + 1)
        else:
            later_net, results = 0, chances(by_value(shoe), by_value(dealer))
        by_result = nets(held, value(dealer[0]))
        if not loses_every_bet:
            by_result = by_result | {"blackjack": 0 if done else max(by_result["blackjack"], -1)}
        return later_net + sum(by_result[x] * chance for x, chance in results.items()), results

    def deal(shoe, seen):
        if len(seen) < 3 + rules["hole_card"]:
            return over_draws(shoe, lambda card, rest: deal(rest, (*seen, card)))
        held, dealer = Held(seen[:2]), by_value(seen[2:3]) + by_value(seen[3:])
        play = first_play or decide(held, value(dealer[0]), 1)
        if total(dealer)[0] == 21 and not (play == "surrender" and "early" in rules["surrender"]):
            play = "stand"
        return make(play, shoe, dealer, held, (), 0)[0]

    return deal(tuple(sorted(cards)), tuple(dealt))
