"""Writes the directions of meaning that stories ignore: those of phrases that any post may carry.

The phrases are model-written. The encoder gives a phrase much the same direction in any language.
"""

import numpy as np
import torch

from saan.encoders.sentences import sentence_encoder
from saan.hardware import choose_hardware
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


def main() -> None:
    phrases = PHRASES.replace("\n", "|").split("|")
    with torch.no_grad():
        encoded = sentence_encoder(choose_hardware("cpu", "fp32")).encode(phrases)
    embeddings = np.stack([features["embedding"].numpy() for features in encoded])
    np.save(
        STOCK_DIRECTIONS, np.linalg.svd(embeddings, full_matrices=False)[2][:DIRECTIONS].astype(np.float16)
    )


if __name__ == "__main__":
    main()
