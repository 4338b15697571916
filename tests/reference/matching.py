"""One-to-one links, by trying every possibility."""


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
