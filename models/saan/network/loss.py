"""The paper's two losses."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from saan.network.attention_network import NetworkOutput
from saan.network.batch import Batch


def saan_loss(
    output: NetworkOutput, batch: Batch, is_fake: Tensor, weights: Tensor, similarity_weight: float
) -> dict[str, Tensor]:
    """Named terms whose sum is the loss. `is_fake` and `weights` are [batch]."""
    terms = {"classification": cross_entropy(output.fake_logit.float(), is_fake, weights)}
    if output.similarity_logit is not None and similarity_weight:
        paired = weights * (batch.text.present & batch.picture.present)
        terms["similarity"] = similarity_weight * cross_entropy(
            output.similarity_logit.float(), 1 - is_fake, paired
        )
    return terms
