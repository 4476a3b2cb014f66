import pytest
import torch

from eitflow_training.muon import WEIGHT_DECAY, Muon


@pytest.mark.parametrize("shape", [(24, 24), (8, 40), (40, 8)])
def test_updates_match_torch_muon(shape):
    def compute_update(create_optimizer):
        torch.manual_seed(0)
        matrix = torch.ones(shape, requires_grad=True)
        optimizer = create_optimizer([matrix])
        optimizer.param_groups[0]["lr"] = 0.1
        for matrix.grad in torch.randn(3, *shape):
            optimizer.step()
        return matrix.detach() - 1

    expected = compute_update(
        lambda matrices: torch.optim.Muon(
            matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
        )
    )
    assert (compute_update(Muon) - expected).norm() < 0.05 * expected.norm()
