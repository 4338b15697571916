"""The constants of the fieldwise model, each with its reason. Weights are in nats."""

# What is kept and sampled
LEAST_PROBABILITY = 1e-3  # less likely pairs count towards the expected missed links, and are not kept
HOPELESS = 1e-5  # a candidate that the first fit finds less likely is not weighed again
HOPELESS_IN_WORDS = 1e-7  # the same with whole names, whose words' habits are yet to be learned
FITTED_RECORDS = 120_000  # of a larger job; more teach nothing new
SAMPLED_PAIRS = 80_000  # of the compared ones, at the least likely scores
UNREACHED_PAIRS, MOST_WAYS = 6000, 8  # drawn among those that agree in a field, for so many fields
LEAST_PAIRS = 4  # for each possible match; with fewer, the matches would pass for how strangers look
BORROWED_PAIRS = 20_000  # from different blocks, that make up for them
TRAINING_PAIRS, TRAINING_MATCHES = 16_000, 3000  # enough to see a class of one pair in a thousand
USUAL_DOUBT, MOST_DRAW = 0.04, 6  # with more errors for each match at the start, up to so many times those
FEW_IN_DOUBT = 200  # errors, whose pairs the usual draw holds in any case
BULK = 10  # the bands of evidence that hold most pairs give the levels' chances, and get more places

# What a person keeps, and how often different people are alike. A strength is in pairs for each match.
CHANGED = 0.01  # of the matches, that may change a lasting field without any penalty
BOTH_CHANGED = 0.001  # and both their own name and their birth
RENAMED = 0.1  # and their own name, where neither a rival nor a birthday can tell a brother
SEEN_APART = 0.25  # of the pairs, that must have a personal field for impostors to show in it
KEEPS_A_LASTING_FIELD = 0.05  # the strength of that belief: slight, since brides and made-up births are real
KEEPS_SOMETHING_PERSONAL = 1.0  # and that they keep the own name or the birth, which housemates never do
FEWEST_KEEPERS = 100  # so that a small job is held too
USUAL_KIN = 0.0075  # pairs of twins for each person, and as many of namesakes in one home
AGAINST_MORE_KIN, AGAINST_FEWER_KIN = 2.0, 0.1  # many files have no families, and none has many twins
SHARED_AT_HOME = 0.9  # how often the people of one home share a field that is not personal
TWINS_OF_ONE_SEX = 0.3  # beyond chance: the identical ones
LOOK_ALIKE_COST = 0.03  # for each pair of such a class, which keeps out those that explain nothing

# Priors, as so much data's worth
PRIOR_PAIRS = 10.0  # in each class, of how matches agree
PRIOR_OF_CHANGING = 2.0  # the same for the sharing of a field that people may change
PRIOR_CHANCE = 0.3  # sampled pairs, of a level's usual share; and the pairs at a level that has none
PAIRS_SEEN = 300_000  # more pairs than these are seen through a sample, and that prior grows in step
PRIOR_GIVEN_PARENT = 1e-3  # the share of a field's chances that its parent's state cannot take away
PRIOR_RECORDS = 20.0  # that pull a block's or a value's share of partners towards the overall one
SHARED_APART = 0.5  # how often a match keeps a field whose parent has changed, before any data

# Names that are aligned word by word
STARTING_FATES = (0.71, 0.01, 0.01, 0.05, 0.04, 0.02, 0.03, 0.02, 0.01, 0.09, 0.01)  # see fates.py
PRIOR_FATES = 20.0  # words' worth of those, in each situation that a word can be in
PRIOR_OF_WORD = 2.0  # times that a word is due to be kept, changed or dropped, before its own habit shows
PRIOR_BEARERS = 2000.0  # records' worth of both files' words, in the shares of one file's
PRIOR_FOLLOWERS = 10.0  # bearers of a word, before it shows which word follows it
NEAR_WORDS = 4.0  # words that are as near to a word as one that is borne by others
MOVED_WORDS = 0.05  # that stand at the other end of the other name, before any data
LOOSE_SHARE = 1e-3  # of the words, that are loosely like any one
LETTER_SHARE = 1 / 15  # of the words, that start with a typical letter
UNSEEN_WORDS = 3.0  # a sample of strangers lacks the rarest shared words, and understates their mean weight

# The rounds of EM
MOST_ROUNDS, GROWING_ROUNDS = 16, 9  # the later ones are left for the classes to settle
STEPS, LAST_STEPS, LAST_DRAW = 6, 2, 8  # in each round; and at the end, on so many times the pairs
REFIT_EVERY = 3  # rounds between refits of what changes slowly
SETTLED, UNSETTLED = 2e-4, 0.01  # probability that moves in a round, as a share of all of it
PARTNER_SIGMAS = 4.0  # by which a field's values must differ in their share of partners, to count at all
SAMPLED_SPREAD = 0.5  # relative variance of a field's shares of partners, if a third of its values have none
PARTNER_TRUST = 4  # the power of the reliability that scales what is learned from a value's other records
SWEEPS, LAST_SWEEPS = 8, 100  # of belief propagation; it starts warm in each round
SOFT_CAP, HARD_CAP = 65.0, 85.0  # on weights, lest their products overflow

# The search for classes
MOST_CLASSES = 6  # of each role
CLASS_COST = 5.0  # and one more for each field, as Akaike asks of a parameter
MOST_FORGONE = 50  # of a class's heaviest sampled pairs, whose gain it may give up for a lower price
LEAD_OF_READING = 0.1  # for each match, by which another own name must beat the one that the values suggest
TRIAL_STEPS = 4  # of EM, in which a new class must earn that
SURPRISE = 10.0  # the log-likelihood that a split must promise; some thousand are looked at
CLOSE = 0.72  # a split's events are the first levels, up to this share of a shared field's before any data
APART = 0.4  # new members that keep a field less often than this may be apart in it

# Households
LONE_LINK_ODDS = 100.0  # that one sure link joins two households, and is no mover's, where they have no rival
LEAST_TOGETHER = 0.2  # of the matches with housemates; if fewer stay together, the numbers mean nothing

# Verdicts
FEWEST_VERDICTS = 10  # of each kind on doubtful pairs, to correct the weights by
MOST_OVERTURNED = 0.8  # of those; with more, they are a list of the model's errors
WEAKEST_SURE = 0.2  # of the sure pairs, which show what share of the matches are known beforehand
CORRECTION_SPREAD = 0.6  # nats by which a level's weight may be out, before any verdict
VERDICT_ROUNDS, NEWTON_STEPS = 3, 8  # of EM with them; and of that correction

# The self-test
SURE = 3.0  # the weight from which on a pair is a known match
MOST_DECOY_WORTH = 25.0  # pairs without partners, for which one decoy may stand
LEAST_KNOWN = 0.1  # the share of the matches that must be known without some fields, for those to be tested
POOR_LINKS = 0.15  # the quantile of other links' scores, below which half of a badly written area's lie
MODEL_ERROR, TEST_ERROR = 2.0, 1.25  # factors by which each may be out; see the table in docs/benchmarks.md

# Warnings
FEW_MATCHES = 30  # too few to learn error rates from
UNSEEN_MATCHES = 0.002  # of the records; so few links may all be chance
LOW_OVERLAP = 0.05  # of the smaller file
DOUBTFUL_SHARE = 0.1  # expected errors for each link, above which their estimate tends to be too low
FEWEST_NOTABLE, NOTABLE_SHARE = 20, 0.0025  # errors; England's 2021 census allowed that share of its links
IDLE = 0.05  # what a field gives an average match, if its two columns hardly hold the same thing
LOW_OVERLAP_SIGMAS = 6.0  # by which a block must fall short of the usual share of matches
