"""One-to-one links, by trying every possibility."""

from math import prod


def matchings(a, b):
    """Every set of the pairs (a[k], b[k]) that uses no record twice, as lists of k."""
    found = [[]]
    for k in range(len(a)):
        found += [[*chosen, k] for chosen in found if all(a[j] != a[k] and b[j] != b[k] for j in chosen)]
    return found


def greatest_gain(a, b, gains):
    return max(sum(gains[k] for k in chosen) for chosen in matchings(a, b))


def is_one_to_one(a, b):
    return len(set(a)) == len(a) and len(set(b)) == len(b)


def pair_probabilities(a, b, weights):
    """When a matching is as likely as the product of its pairs' weights."""
    weighed = [(chosen, prod(weights[k] for k in chosen)) for chosen in matchings(a, b)]
    total = sum(weight for _, weight in weighed)
    return [sum(weight for chosen, weight in weighed if k in chosen) / total for k in range(len(a))]
