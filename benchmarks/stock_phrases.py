"""Writes the directions of meaning that stories ignore, and that of captions which claim nothing.

The phrases are model-written. The encoder gives a phrase much the same direction in any language.
"""

from pathlib import Path

import numpy as np
import torch

from saan.bank.claims.remarks import REMARK_DIRECTION
from saan.encoders.sentences import sentence_encoder
from saan.hardware import choose_hardware
from saan.index.vectors import unit
from saan.stories.wordings import STOCK_DIRECTIONS

DIRECTIONS = 24
PHRASES = """Breaking news|BREAKING:|Urgent!|Just in|Developing story|Exclusive|Update|Alert
Attention everyone|Important|Please share|Share before they delete it
Share this with everyone you know|Retweet to spread the word|Pass it on
Forward this to all your contacts and groups|Make this go viral
Copy and paste, do not share|Forwarded as received|The media will not show you this
They don't want you to know this|Wake up, people|The truth is finally out
You won't believe this|This is shocking|Unbelievable|I can't believe it|Look at this
Watch this video to the end|Must see|Must read|Read this carefully
What do you think? Tell us in the comments|Like and subscribe for more
Follow us for more updates|Click the link in our bio|Read the full story here
Join our channel|Sign up for our newsletter|Good morning, everyone|Have a great day
Thank you all|Thoughts and prayers|God bless you|Sent from my phone|Última hora
Comparte antes de que lo borren|Repassem para todos os seus contatos|Urgente, divulguem
À partager massivement|Bitte teilen|Срочно, максимальный репост|عاجل، انشر قبل الحذف
ज्यादा से ज्यादा शेयर करें|紧急扩散，请大家转发|Tolong sebarkan"""


def embedded(phrases: list[str]) -> np.ndarray:
    with torch.no_grad():
        encoded = sentence_encoder(choose_hardware("cpu", "fp32")).encode(phrases)
    return np.stack([features["embedding"].numpy() for features in encoded])


def main() -> None:
    stock = embedded(PHRASES.replace("\n", "|").split("|"))
    np.save(STOCK_DIRECTIONS, np.linalg.svd(stock, full_matrices=False)[2][:DIRECTIONS].astype(np.float16))
    remarks = embedded(Path(__file__).with_name("remarks.txt").read_text("utf-8").splitlines())
    np.save(REMARK_DIRECTION, unit(remarks.mean(0)).astype(np.float16))


if __name__ == "__main__":
    main()
