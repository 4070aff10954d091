"""A slow, plain blackjack table, written from the rules and sharing no code with the kernel."""

import math
from fractions import Fraction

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


def value(card):
    return 11 if card[0] == "A" else 10 if card[0] in "TJQK" else int(card[0])


def total(cards):
    """The total, and whether it is soft."""
    points, aces = sum(map(value, cards)), sum(card[0] == "A" for card in cards)
    while points > 21 and aces:
        points, aces = points - 10, aces - 1
    return points, aces > 0


class Table:
    def __init__(self, rules, chart, basic, cards, reshuffle):
        """`rules` has every setting; `reshuffle(n)` reorders the first n cards."""
        self.basic, self.seated = basic, False
        self.rules, self.chart, self.reshuffle = rules, chart, reshuffle
        self.shoe, self.gone = cards[rules["burn"] :], rules["burn"]
        self.seen, self.unseen = [], len(cards)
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
            if self.gone > 52 * self.rules["decks"] or not self.start:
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
        running += 4 - 4 * rules["decks"] if rules["count"] == "ko" else 0
        if for_bet:
            aces = 4 * rules["decks"] - sum(card[0] == "A" for card in self.seen)
            extra = round(aces - Fraction(self.unseen, 13))
            running += Fraction(str(rules.get("ace_adjust", 0))) * extra
        step = {"half-decks": 26, "whole-decks": 52, "exact": 1}.get(rules["true_count"])
        if step:
            steps = max(1, math.floor(Fraction(self.unseen, step) + Fraction(1, 2)))
            running = Fraction(running * 52, steps * step)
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
        peeked = hole and total([*dealer, hole])[0] == 21
        played = [self.seat(cards, peeked, i >= others) for i, cards in enumerate(seats)]

        states = {state for hands in played for _, _, state in hands}
        refund = rules["original_bets_only"] and any(sum(x[1] for x in s) > 1 for s in played)
        undecided = insured or refund or states - {"bust", "early"}
        if hole:
            dealer.append(self.turn(hole))
        elif "live" in states or (self.up >= 10 and undecided):
            dealer.append(self.draw())
        natural = total(dealer)[0] == 21
        while "live" in states and (
            total(dealer)[0] < 17 or (rules["hit_soft_17"] and total(dealer) == (17, True))
        ):
            dealer.append(self.draw())
        insurance = insured * (1 if natural else Fraction(-1, 2))
        nets = [sum(self.settle(*hand, dealer, natural) for hand in x) for x in played[others:]]
        nets = [insurance + (max(x, -1) if natural and refund else x) for x in nets]
        return {
            "bet": float(bet),
            "count": count,
            "insured": insured,
            "dealer": dealer,
            "hands": [[cards for cards, _, _ in hands] for hands in played],
            "nets": [float(bet * net) for net in nets],
        }

    def seat(self, cards, peeked, ours):
        """Each hand's cards, stake and state."""
        if total(cards)[0] == 21:
            return [(cards, 1, "natural")]
        waiting, done = [cards], []
        while waiting:
            hand, stake = waiting.pop(0), 1
            if len(hand) == 1:
                hand.append(self.draw())
            hands = 1 + len(waiting) + len(done)
            play, early = self.decide(hand, hands, ours), "early" in self.rules["surrender"]
            if play == "surrender" and early:
                return [(hand, 1, "early")]
            play = "stand" if peeked else play
            if play == "split":
                waiting = [hand[:1], *waiting, hand[1:]]
                continue
            if play == "double":
                hand, stake = [*hand, self.draw()], 2
            while play == "hit":
                hand.append(self.draw())
                done_drawing = total(hand)[0] > 21 or len(hand) == self.rules.get("charlie")
                play = "stand" if done_drawing else self.decide(hand, hands, ours)
            state = "charlie" if len(hand) == self.rules.get("charlie") else "live"
            state = "bust" if total(hand)[0] > 21 else state
            done.append((hand, stake, "surrender" if play == "surrender" else state))
        return done

    def decide(self, hand, hands, ours):
        chart = self.chart if ours else self.basic
        rules, (points, soft), two = self.rules, total(hand), len(hand) == 2
        split_aces = hands > 1 and value(hand[0]) == 11
        pair = two and value(hand[0]) == value(hand[1])
        may_split = (
            pair and hands < rules["max_hands"] and (rules["resplit_aces"] or not split_aces)
        )
        cell = chart[("soft" if soft else "hard", points), self.up]
        splits = False
        if pair:
            own = chart[("pair", value(hand[0])), self.up]
            splits = own in ("P", "Rp") or (own == "Ph" and rules["double_after_split"])
            cell = cell if splits and not may_split else own

        def chosen(play, by_chart):
            index = (
                None
                if soft or not ours or (splits and may_split)
                else self.indices[play].get((points, self.up))
            )
            below = (play, points, self.up) in self.below
            return by_chart if index is None else (self.count() >= index) != below

        if (
            two
            and hands == 1
            and rules["surrender"] != "none"
            and not (rules["surrender"] == "early-ten" and self.up == 11)
            and chosen("surrender", cell[0] == "R")
        ):
            return "surrender"
        if may_split and chosen("split", splits):
            return "split"
        if split_aces and not rules["hit_split_aces"]:
            return "stand"
        may_double = two and (hands == 1 or rules["double_after_split"])
        if rules["double_on"] != "any":
            ends = [int(end) for end in rules["double_on"].split("-")]
            may_double &= not soft and min(ends) <= points <= max(ends)
        if may_double and chosen("double", cell[0] == "D"):
            return "double"
        return "stand" if chosen("stand", cell[-1] in "Ss") else "hit"

    def settle(self, cards, stake, state, dealer, dealer_natural):
        if state == "natural":
            return (
                0
                if dealer_natural
                else Fraction(*map(int, self.rules["blackjack_pays"].split(":")))
            )
        if state == "early":
            return Fraction(-1, 2)
        if dealer_natural or state == "bust":
            return -stake
        if state == "charlie":
            return stake
        if state == "surrender":
            return Fraction(-1, 2)
        ours, theirs = total(cards)[0], total(dealer)[0]
        return stake if theirs > 21 or ours > theirs else 0 if ours == theirs else -stake
