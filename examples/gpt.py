"""A small GPT learns a rhyme, one character at a time, and then recites it."""

import autograd_core as torch
from autograd_core import nn
from autograd_core.nn import functional as F

device = "cuda" if torch.cuda.is_available() else "cpu"
TEXT = """Twinkle, twinkle, little star, how I wonder what you are!
Up above the world so high, like a diamond in the sky.
"""
ALPHABET = sorted(set(TEXT))
CONTEXT, WIDTH, HEADS = 16, 48, 3


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, HEADS, -1))
        attended = F.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4), is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(self.mlp_norm(x))


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(len(ALPHABET), WIDTH)
        self.positions = nn.Parameter(torch.zeros(CONTEXT, WIDTH))
        self.blocks = nn.Sequential(Block(), Block(), nn.LayerNorm(WIDTH))
        self.head = nn.Linear(WIDTH, len(ALPHABET), bias=False)
        self.tokens.weight = self.head.weight

    def forward(self, tokens):
        x = self.tokens(tokens) + self.positions[: tokens.size(1)]
        return self.head(self.blocks(x))

    @torch.no_grad()
    def extend(self, tokens, count, temperature=0.5):
        for _ in range(count):
            logits = self(tokens[:, -CONTEXT:])[:, -1] / temperature
            tokens = torch.cat([tokens, torch.multinomial(logits.softmax(-1), 1)], dim=1)
        return tokens


def main(steps=300, recited=100):
    torch.manual_seed(0)
    text = torch.tensor([ALPHABET.index(letter) for letter in 2 * TEXT], device=device)
    windows = text.unfold(0, CONTEXT + 1, 1)
    model = GPT().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)

    def step(batch):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss

    losses = []
    for number in range(steps):
        losses.append(step(windows[torch.randint(len(windows), (16,), device=device)]).item())
        if number % 50 == 0:
            print(f"step {number}: loss {losses[-1]:.3f}")

    tokens = model.eval().extend(text[None, :CONTEXT], recited)
    print("".join(ALPHABET[token] for token in tokens[0].tolist()))
    return losses


if __name__ == "__main__":
    main()
