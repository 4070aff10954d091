"""A slow, plain blackjack table, written from the rules and sharing no code with the kernel."""

import math
from fractions import Fraction

import plain_rules as plain
from plain_rules import Held, total, value

TAGS = {  # 2 to 9, ten, ace
    "hi-lo": "1 1 1 1 1 0 0 0 -1 -1",
    "ko": "1 1 1 1 1 1 0 0 -1 -1",
    "hi-opt-1": "0 1 1 1 1 0 0 0 -1 0",
    "hi-opt-2": "1 1 2 2 1 1 0 0 -2 0",
    "omega-2": "1 1 2 2 2 1 0 -1 -2 0",
    "zen": "1 1 2 2 2 1 0 0 -2 -1",
    "halves": ".5 1 1 1.5 1 .5 0 -.5 -1 -1",
}
ILLUSTRIOUS_18 = {
    "stand": {(16, 10): 0, (15, 10): 4, (16, 9): 5, (12, 2): 3, (12, 3): 2, (12, 4): 0}
    | {(12, 5): -2, (12, 6): -1, (13, 2): -1, (13, 3): -2},
    "double": {(11, 11): 1, (10, 10): 4, (10, 11): 4, (9, 2): 1, (9, 7): 3},
    "split": {(20, 5): 5, (20, 6): 4},
}
FAB_4 = {(14, 10): 3, (15, 10): 0, (15, 9): 2, (15, 11): 1}


class OutOfCards(Exception):
    pass


class Table:
    def __init__(self, rules, chart, basic, cards, reshuffle):
        """`rules` has every setting; `reshuffle(n)` reorders the first n cards."""
        self.basic, self.seated = basic, False
        self.rules, self.chart, self.reshuffle = rules, chart, reshuffle
        self.shoe, self.gone = cards[rules["burn"] :], rules["burn"]
        self.seen, self.unseen = [], len(cards)
        self.deck = 48 if rules.get("deck") == "spanish" else 52
        self.indices = {"stand": {}, "double": {}, "split": {}, "surrender": {}}
        if "illustrious-18" in rules["deviations"]:
            self.indices |= {play: dict(indices) for play, indices in ILLUSTRIOUS_18.items()}
            self.indices["double"] |= {(11, 11): -math.inf} if rules["hit_soft_17"] else {}
        if not rules["hole_card"] and not rules["original_bets_only"]:
            self.indices["double"] = {x: n for x, n in self.indices["double"].items() if x[1] < 10}
        if "fab-4" in rules["deviations"]:
            self.indices["surrender"] = FAB_4 | (
                {(15, 11): -math.inf} if rules["hit_soft_17"] else {}
            )
        self.insure_from = 3 if "illustrious-18" in rules["deviations"] else math.inf
        self.below = set()  # the plays that are made below their index
        for own in (x for x in rules["deviations"] if isinstance(x, dict)):
            index = Fraction(str(own["index"]))
            if own["play"] == "insure":
                self.insure_from = index
                continue
            play = "stand" if own["play"] == "hit" else own["play"]
            self.indices[play] = self.indices[play] | {(own["hand"], own["dealer"]): index}
            self.below |= {(play, own["hand"], own["dealer"])} if own.get("below") else set()

    def rounds(self):
        try:
            yield self.round()
            leave = self.rules.get("wong", {}).get("leave", -math.inf)
            while self.gone < self.rules["cut"] and math.floor(self.count(for_bet=True)) > leave:
                yield self.round()
        except OutOfCards:
            return

    def draw(self, face_up=True):
        if not self.shoe:
            if self.gone > self.deck * self.rules["decks"] or not self.start:
                raise OutOfCards
            self.shoe = self.reshuffle(self.start)
            self.seen, self.unseen = self.seen[self.seen_before :], self.start + self.face_down
        card, self.gone = self.shoe.pop(0), self.gone + 1
        self.face_down += 1
        return self.turn(card) if face_up else card

    def turn(self, card):
        self.seen.append(card)
        self.unseen, self.face_down = self.unseen - 1, self.face_down - 1
        return card

    def count(self, for_bet=False):
        rules = self.rules
        if rules["count"] == "none":
            return 0
        tags = [Fraction(tag) for tag in TAGS[rules["count"]].split()]
        running = sum(tags[value(card) - 2] for card in self.seen)
        if self.deck == 48:  # it starts where it will end at 0
            running -= 4 * rules["decks"] * (sum(tags) + 2 * tags[8])
        elif rules["count"] == "ko":
            running += 4 - 4 * rules["decks"]
        if for_bet:
            aces = 4 * rules["decks"] - sum(card[0] == "A" for card in self.seen)
            extra = aces - math.floor(Fraction(4 * self.unseen, self.deck) + Fraction(1, 2))
            running += Fraction(str(rules.get("ace_adjust", 0))) * extra
        step = {"half-decks": self.deck // 2, "whole-decks": self.deck, "exact": 1}
        step = step.get(rules["true_count"])
        if step:
            steps = max(1, math.floor(Fraction(self.unseen, step) + Fraction(1, 2)))
            running = Fraction(running * self.deck, steps * step)
        rounded = {"floor": math.floor, "truncate": int, "none": Fraction}[rules["rounding"]]
        return max(-128, min(128, rounded(running)))

    def round(self):
        rules = self.rules
        self.start, self.seen_before, self.face_down = self.gone, len(self.seen), 0
        count, others = math.floor(self.count(for_bet=True)), rules["others"]

        def at_count(steps, below):
            reached = [int(at) for at in steps if int(at) <= count]
            return steps[str(max(reached))] if reached and self.seated else below

        self.seated |= count >= rules.get("wong", {}).get("enter", -math.inf)
        bet = Fraction(str(at_count(rules["ramp"], rules["base_bet"] * self.seated)))
        seats = [[self.draw()] for _ in range(others + at_count(rules["spots"], rules["players"]))]
        dealer = [self.draw()]
        for seat in seats:
            seat.append(self.draw())
        hole = self.draw(face_up=False) if rules["hole_card"] else None
        self.up = value(dealer[0])
        insured = self.up == 11 and self.count() >= self.insure_from
        peeked = hole and total((*dealer, hole))[0] == 21
        played = [self.seat(cards, peeked, i >= others) for i, cards in enumerate(seats)]

        hands = [hand for seat in played for hand in seat]
        live = any(plain.is_live(rules, hand, self.up) for hand in hands)
        refund = rules["original_bets_only"] and any(x.doubles or x.was_split for x in hands)
        turns_on_peek = any(
            plain.net(rules, x, self.up, "blackjack") != plain.net(rules, x, self.up, 17)
            for x in hands
        )
        if hole:
            dealer.append(self.turn(hole))
        elif live or (self.up >= 10 and (insured or refund or turns_on_peek)):
            dealer.append(self.draw())
        natural = total(tuple(dealer))[0] == 21
        while live and plain.dealer_hits(rules, tuple(dealer)):
            dealer.append(self.draw())
        result = "blackjack" if natural else total(tuple(dealer))[0]
        insurance = insured * (1 if natural else Fraction(-1, 2))
        nets = []
        for seat in played[others:]:
            net = sum(plain.net(rules, hand, self.up, result) for hand in seat)
            if natural and rules["original_bets_only"] and (seat[0].doubles or seat[1:]):
                net = -1
            nets.append(insurance + net)
        return {
            "bet": float(bet),
            "count": count,
            "insured": insured,
            "dealer": dealer,
            "hands": [[list(hand.cards) for hand in seat] for seat in played],
            "nets": [float(bet * net) for net in nets],
        }

    def seat(self, cards, peeked, ours):
        """The seat's finished hands."""
        rules = self.rules
        waiting, done = [Held(tuple(cards))], []
        while waiting:
            hand = waiting.pop(0)
            play = "hit"
            if len(hand.cards) > 1:
                play = self.decide(hand, 1 + len(waiting) + len(done), ours)
            if peeked and not (play == "surrender" and "early" in rules["surrender"]):
                play = "stand"
            if play == "split":
                kept, added = plain.split(rules, hand)
                waiting = [kept, *waiting, added]
            elif play == "double":
                waiting.insert(0, plain.doubled(rules, hand).plus(self.draw()))
            elif play == "hit":
                waiting.insert(0, hand.plus(self.draw()))
            else:
                done.append(plain.given_up(rules, hand) if play == "surrender" else hand)
        return done

    def decide(self, hand, hands, ours):
        if not ours:
            return plain.decide(self.rules, self.basic, hand, self.up, hands)

        def by_index(play, by_chart):
            place = total(hand.cards)[0], self.up
            if place not in self.indices[play]:
                return by_chart
            return (self.count() >= self.indices[play][place]) != ((play, *place) in self.below)

        return plain.decide(self.rules, self.chart, hand, self.up, hands, by_index)
