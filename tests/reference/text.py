"""TF-IDF over words and trigrams."""

from math import log, sqrt


def terms(text):
    return [
        term
        for word in text.split()
        for term in [("word", word), *(("trigram", f" {word} "[at : at + 3]) for at in range(len(word)))]
    ]


def cosine_distance(one, other, vocabulary):
    def vector(text):
        weights = {
            term: log((len(vocabulary) + 1) / sum(term in terms(value) for value in vocabulary))
            for term in terms(text)
        }
        length = sqrt(sum(weight**2 for weight in weights.values()))
        return {term: weight / length for term, weight in weights.items()}

    left, right = vector(one), vector(other)
    return 1 - sum(left[term] * right[term] for term in left.keys() & right.keys())
