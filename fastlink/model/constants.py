"""The constants of the fieldwise model, each with its reason. Weights are in nats."""

# What is kept and sampled
LEAST_PROBABILITY = 1e-3  # less likely pairs count towards the expected missed links, and are not kept
SAMPLED_PAIRS = 80_000  # that the non-matches are fitted on
LEAST_PAIRS = 4  # for each possible match; with fewer, the matches would pass for how non-matches look
STRANGERS = 20_000  # pairs from different blocks, that make up for them

# Priors, as so much data's worth
PRIOR_MATCHES = 10.0  # pairs, of the starting distribution of a field's levels
PRIOR_CHANCE = 0.3  # sampled pairs, of a level's usual share; and the pairs at a level that has none
PRIOR_RECORDS = 20.0  # that pull a block's or a value's share of partners towards the overall one

# EM between two files
MOST_ROUNDS = 15  # in each of its two phases
REFIT_EVERY = 3  # rounds between refits of what changes slowly
SETTLED = 2e-4  # probability that moves in a round, as a share of all of it
WORSE_THAN_BEST = 3.0  # many to one: times the errors of a record's best match, that its others may have
PARTNER_SIGMAS = 4.0  # by which a field's values must differ in their share of partners, to count at all
PARTNER_TRUST = 4  # the power of the reliability that scales those odds
SWEEPS, LAST_SWEEPS = 8, 100  # of belief propagation; it starts warm in each round
SOFT_CAP, HARD_CAP = 40.0, 80.0  # on weights, lest their products overflow

# Its classes of non-matches
MOST_CLASSES = 6
CLASS_STEPS = 12  # of EM, for each class that is tried
CLASS_SIGMAS = 3.0  # standard errors of the sample by which a class must beat the information criterion
AGREEING = 3.0  # a field's likelihood ratio from which on it counts as agreeing
THINNED_PAIRS = 8000  # that stand for those in which hardly anything agrees
LEAST_UNSHARED = 2.0  # evidence in the fields that a class does not share; with less it mimics the matches
UNPARTNERED = 0.02  # the weight, in the search for classes, of a record that might be the pair's match

# EM within one file
RARE_DUPLICATES = 3.0  # before the fit, few records are taken to have a duplicate
PATTERN_SAMPLE = 20_000  # candidates, among which every pattern of agreement is well seen
UNCHANGED, LEAST_UNCHANGED = 0.98, 0.5  # how often duplicates share a field before any data, and at least
MIXTURE_STEPS, MIXTURE_ROUNDS = 5, 12  # steps in a round, and the most rounds
MIXTURE_SETTLED = 4e-3  # the share by which the duplicates may change in a round
MOST_KIN_CLASSES, MOST_TRIALS, MOST_IMPOSTORS = 8, 12, 3  # bounds on the search for classes
OFTEN_CHANGED, SELDOM_CLOSE = 0.6, 0.4  # a sharing and a closeness below which duplicates are suspect

# Who is taken to be related, within one file
MOST_KIN, MOST_SIBLINGS = 0.02, 2.0  # pairs for each record; the first of twins, or of namesakes
APART = 0.15  # the closeness below which a class differs in a field
PERSONAL_SHARE = 0.4  # a name or trait that a household has equal less often than this is its members' own
CLOSE = 0.7  # the first levels, up to this share of a field's matches before any data
TELLING = 0.3  # the least that agreement on a field is worth; that on sex is worth more
HOUSE_NUMBER = 0.7  # a number that a household has equal more often than this is no part of a birth
PERSONAL = 3.0  # evidence with which one field alone can tell the members of a household apart

# Warnings
FEW_MATCHES = 30  # too few to learn error rates from
DOUBTFUL_SHARE = 0.1  # expected errors for each link, above which their estimate tends to be too low
IDLE = 0.05  # what a field gives an average match, if its two columns hardly hold the same thing
LOW_OVERLAP_SIGMAS = 6.0  # by which a block must fall short of the usual share of matches
