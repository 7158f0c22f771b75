"""Word vectors from a continuous bag of words (Mikolov et al., 2013)."""

from __future__ import annotations

import collections
from collections.abc import Iterable

from autograd_core import Tensor, nn, no_grad
from autograd_core.nn import functional as F
from autograd_core.nn import init


class CBOW(nn.Module):
    """Predicts a word from the mean vector of those around it. A word's id is its place in `words`.

    The id `padding_idx` fills short contexts: it is left out of the mean, and of every answer.
    """

    def __init__(
        self, words: Iterable[str], embedding_dim: int = 100, *, padding_idx: int | None = None
    ) -> None:
        super().__init__()
        if isinstance(words, str | set | frozenset | dict) or not isinstance(words, Iterable):
            raise TypeError(
                f"CBOW: words is a {type(words).__name__}; pass a list, in the order of their ids."
            )
        self.words = tuple(words)
        if repeated := [word for word, n in collections.Counter(self.words).items() if n > 1]:
            raise ValueError(f"CBOW: {repeated[0]!r} is in words twice; pass each word once.")
        self.embedding = nn.Embedding(len(self.words), embedding_dim, padding_idx)
        self.output = nn.Linear(embedding_dim, len(self.words))
        # What is left of a large start would drown the directions that training gives.
        init.uniform_(self.embedding.weight, -0.5 / embedding_dim, 0.5 / embedding_dim)
        self.embedding._fill_padding_idx_with_zero()

    def forward(self, context: Tensor) -> Tensor:
        """Return the logits of every word, for ids of shape `(..., context size)`."""
        vectors, padding = self.embedding(context), self.embedding.padding_idx
        if padding is None:
            mean = vectors.mean(-2)
        else:
            is_word = (context != padding).unsqueeze(-1)
            mean = (vectors * is_word).sum(-2) / is_word.sum(-2).clamp_min(1)
        logits: Tensor = self.output(mean)
        return logits

    def most_similar(self, word: str, topn: int = 10) -> list[tuple[str, float]]:
        """Return the other words whose vectors are closest, each with its cosine."""
        return self._nearest("most_similar", [(word, 1)], topn)

    def analogy(self, a: str, b: str, c: str, topn: int = 1) -> list[tuple[str, float]]:
        """Like `most_similar`, for `b - a + c`: `a` is to `b` as `c` is to the answer."""
        return self._nearest("analogy", [(a, -1), (b, 1), (c, 1)], topn)

    @no_grad()
    def _nearest(self, op: str, terms: list[tuple[str, int]], topn: int) -> list[tuple[str, float]]:
        if unknown := [word for word, _ in terms if word not in self.words]:
            raise KeyError(f"{op}: {unknown[0]!r} is not one of the {len(self.words)} words.")
        if topn < 1:
            raise ValueError(f"{op}: topn={topn}; ask for at least 1.")
        ids = [self.words.index(word) for word, _ in terms]
        directions = F.normalize(self.embedding.weight.float(), dim=1)
        target = directions.new_tensor([sign for _, sign in terms]) @ directions[ids]
        cosines = directions @ F.normalize(target, dim=0)
        skipped = {*ids, self.embedding.padding_idx}
        best, places = cosines.topk(min(topn + len(skipped), len(self.words)))
        ranked = zip(places.tolist(), best.tolist(), strict=True)
        return [(self.words[i], cosine) for i, cosine in ranked if i not in skipped][:topn]
