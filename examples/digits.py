"""Train an MLP on scikit-learn's bundled digits with NumPy and `layer.vjp` alone, then save and reload it.

python examples/digits.py [file.safetensors]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from sklearn.datasets import load_digits

from xact import nn

Data = tuple[np.ndarray, np.ndarray]


def make_model(rng: np.random.Generator) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(64, 128, rng=rng),
        nn.LayerNorm(128),
        nn.GELU(),
        nn.Dropout(0.2, rng=rng),
        nn.Linear(128, 10, rng=rng),
    )


def split_digits(rng: np.random.Generator) -> tuple[Data, Data]:
    """Three quarters of the images to train on, and the rest."""
    images, labels = load_digits(return_X_y=True)
    images = (images / 16).astype(np.float32)
    seen, held_out = np.split(rng.permutation(len(labels)), [len(labels) * 3 // 4])
    return (images[seen], labels[seen]), (images[held_out], labels[held_out])


def train(model: nn.Layer, data: Data, rng: np.random.Generator, epochs: int = 30) -> None:
    """Stochastic gradient descent with momentum, at a rate that falls to zero."""
    images, labels = data
    loss_of, parameters = nn.CrossEntropyLoss(), dict(model.named_parameters())
    velocities = {name: np.zeros_like(array) for name, array in parameters.items()}
    model.train()
    for epoch in range(epochs):
        rate, losses = 0.05 * (1 - epoch / epochs), []
        for batch in np.array_split(rng.permutation(len(labels)), len(labels) // 32):
            logits, model_pullback = model.vjp(images[batch])
            loss, loss_pullback = loss_of.vjp(logits, labels[batch])
            dlogits, _ = loss_pullback(1.0)
            _, gradients = model_pullback(dlogits)
            for name, gradient in gradients.items():
                velocities[name] = 0.9 * velocities[name] + gradient
                parameters[name] -= rate * velocities[name]
            losses.append(loss)
        if epoch % 5 == 4:
            print(f"epoch {epoch + 1:2}: loss {np.mean(losses):.4f}")


def accuracy(model: nn.Layer, data: Data) -> float:
    images, labels = data
    return float(np.mean(model.eval()(images).argmax(axis=-1) == labels))


def run(path: Path, seed: int = 0) -> tuple[float, float]:
    """The held-out accuracy of the trained model, and of a new one that loaded it from `path`."""
    rng = np.random.default_rng(seed)
    seen, held_out = split_digits(rng)
    model = make_model(rng)
    train(model, seen, rng)
    save_file(model.state_dict(), path)
    reloaded = make_model(rng).load_state_dict(load_file(path))
    return accuracy(model, held_out), accuracy(reloaded, held_out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path, help="where to keep the weights (default: not kept)")
    file = parser.parse_args().file
    with tempfile.TemporaryDirectory() as folder:
        trained, reloaded = run(file or Path(folder, "digits.safetensors"))
    print(f"held-out accuracy: {trained:.1%}; after saving and reloading: {reloaded:.1%}")


if __name__ == "__main__":
    main()
