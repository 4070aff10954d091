"""A round's expected net from a tiny shoe, by dealing it in every order. No formula is used."""

import functools

ACE = 1


def total(cards):
    hard = sum(cards)
    return (hard + 10, True) if ACE in cards and hard <= 11 else (hard, False)


def expected_net(rules, cards, decide):
    """`decide(hand, up, hands)` plays a hand, whose first card is the split one, among so many."""
    early, peeks = "early" in rules.surrender, rules.hole_card

    def over_draws(shoe, then):
        assert shoe, "the shoe ran out"
        return sum(
            shoe.count(card)
            / len(shoe)
            * then(card, shoe[: (i := shoe.index(card))] + shoe[i + 1 :])
            for card in set(shoe)
        )

    @functools.cache
    def dealer(shoe, held, done):
        points, soft = total(held)
        if len(held) == 2 and points == 21:
            return -sum(stake for _, stake in done) if rules.loses_every_bet else -1
        if points < 17 or (points == 17 and soft and rules.hit_soft_17):
            return over_draws(shoe, lambda x, rest: dealer(rest, tuple(sorted((*held, x))), done))
        fixed = {"bust": -1, "surrender": -0.5, "charlie": 1}
        return sum(
            stake * (fixed.get(x) or (1 if points > 21 or x > points else -(x < points)))
            for x, stake in done
        )

    @functools.cache
    def player(shoe, held, hand, waiting, done):
        def finish(score, stake, shoe):
            now = tuple(sorted((*done, (score, stake)), key=str))
            return (
                player(shoe, held, hand[:1], waiting - 1, now)
                if waiting
                else dealer(shoe, held, now)
            )

        def score(cards):
            return "bust" if sum(cards) > 21 else total(cards)[0]

        if sum(hand) > 21 or len(hand) == rules.charlie:
            return finish("bust" if sum(hand) > 21 else "charlie", 1, shoe)
        play = "hit" if len(hand) == 1 else decide(hand, held[0], 1 + waiting + len(done))
        if play == "split":
            return player(shoe, held, hand[:1], waiting + 1, done)
        if play == "double":
            return over_draws(shoe, lambda x, rest: finish(score((*hand, x)), 2, rest))
        if play == "hit":
            return over_draws(
                shoe,
                lambda x, rest: player(
                    rest, held, (hand[0], *sorted((*hand[1:], x))), waiting, done
                ),
            )
        return finish(score(hand) if play == "stand" else play, 1, shoe)

    def dealt(shoe, hand, held):
        natural, dealers = total(hand)[0] == 21, total(held)[0] == 21
        if natural and len(held) == 1:
            return over_draws(shoe, lambda x, rest: dealt(rest, hand, (*held, x)))
        if natural:
            return 0 if dealers else 1.5
        if early and decide(hand, held[0], 1) == "surrender":
            return -0.5
        return -1 if dealers else player(shoe, held, hand, 0, ())

    def deal(shoe, seen):
        if len(seen) < 3 + peeks:
            return over_draws(shoe, lambda x, rest: deal(rest, (*seen, x)))
        return dealt(shoe, seen[:2], seen[2:])

    return deal(tuple(sorted(cards)), ())
