import numpy as np
import pytest
from PIL import Image

import autograd_core as ag
from autograd_core import datasets, nn
from autograd_core import transforms as T
from autograd_core.utils.data import DataLoader, Subset, default_collate
from tests.datasets import published

PIXELS = published.COLOUR[0, :7, :10]
PICTURE = Image.fromarray(PIXELS)
PLANES = ag.tensor(PIXELS).permute(2, 0, 1)
NEAREST = T.InterpolationMode.NEAREST


def padded(rows, columns, mode="constant", pixels=PIXELS, **options):
    return np.pad(pixels, (rows, columns, (0, 0)), mode, **options)


MOVES = [
    (T.Pad(2), padded((2, 2), (2, 2))),
    (T.Pad((1, 2), 9), padded((2, 2), (1, 1), constant_values=9)),
    (T.Pad([-1, 2, 3, -2]), padded((2, 0), (0, 3), pixels=PIXELS[:-2, 1:])),
    *(
        (T.Pad((1, 2, -3, 4), padding_mode=mode), padded((2, 4), (1, 0), mode, PIXELS[:, :-3]))
        for mode in ("edge", "reflect", "symmetric")
    ),
    (T.CenterCrop((4, 5)), PIXELS[2:6, 2:7]),
    (T.CenterCrop((10, 8)), padded((1, 2), (0, 0))[:, 1:9]),
    (T.RandomCrop((9, 12), padding=1), padded((1, 1), (1, 1))),
    (T.RandomHorizontalFlip(1), PIXELS[:, ::-1]),
    (T.RandomVerticalFlip(1), PIXELS[::-1]),
    (T.RandomVerticalFlip(0), PIXELS),
    (T.Resize(14, NEAREST), PIXELS.repeat(2, 0).repeat(2, 1)),
    (T.RandomResizedCrop(7, (2, 2), (1, 1), NEAREST), PIXELS[:, 1:8]),
]


@pytest.mark.parametrize(("transform", "expected"), MOVES, ids=[repr(each) for each, _ in MOVES])
def test_pictures_and_tensors_move_alike(transform, expected):
    np.testing.assert_array_equal(transform(PICTURE), expected, strict=True)
    batch = transform(PLANES.expand(2, 3, 7, 10))
    np.testing.assert_array_equal(batch[1].permute(1, 2, 0).numpy(), expected, strict=True)


@pytest.mark.parametrize("mode", ["1", "P", "CMYK", "F"])
@pytest.mark.parametrize("padding_mode", ["constant", "edge"])
def test_padding_keeps_a_pictures_mode_and_colours(mode, padding_mode):
    picture = PICTURE.convert(mode)
    back = T.Pad(-3)(T.Pad(3, padding_mode=padding_mode)(picture))
    assert back.mode == mode and back.convert("RGB").tobytes() == picture.convert("RGB").tobytes()


@pytest.mark.parametrize(
    ("options", "size"),
    [({"size": 5}, (5, 7)), ({"size": (3, 12)}, (3, 12)), ({"size": [6], "max_size": 7}, (5, 7))],
)
@pytest.mark.parametrize("mode", ["BILINEAR", "BICUBIC"])
def test_resizing_is_pillows(options, size, mode):
    resize = T.Resize(interpolation=T.InterpolationMode[mode], **options)
    picture = PICTURE.convert("F")
    expected = np.asarray(picture.resize(size[::-1], Image.Resampling[mode]))
    np.testing.assert_array_equal(resize(picture), expected)
    np.testing.assert_allclose(resize(T.ToTensor()(picture))[0].numpy(), expected, atol=1e-3)


def test_resized_bytes_are_rounded_and_do_not_wrap():
    edge = np.repeat([[0, 255]], 3, 1).astype(np.uint8)
    exact = Image.fromarray(edge).convert("F").resize((15, 1), Image.Resampling.BICUBIC)
    resized = T.Resize((1, 15), Image.Resampling.BICUBIC)(ag.tensor(edge)).numpy()
    assert abs(resized - np.clip(exact, 0, 255)).max() <= 0.501 and resized.dtype == np.uint8


@pytest.mark.parametrize("make", [Image.fromarray, ag.tensor])
def test_a_random_crop_reaches_every_place_and_follows_the_seed(make):
    image = make(np.arange(12, dtype=np.uint8).reshape(3, 4))

    def corners(seed):
        ag.manual_seed(seed)
        return [np.asarray(T.RandomCrop(2)(image))[0, 0] for _ in range(60)]

    assert set(corners(0)) == {0, 1, 2, 4, 5, 6} and corners(0) == corners(0) != corners(1)


def test_a_random_resized_crop_keeps_to_its_ranges():
    places = ag.stack(ag.meshgrid(ag.arange(40.0), ag.arange(40.0), indexing="ij"))
    transform = T.RandomResizedCrop(40, (0.25, 0.5), (1, 2), NEAREST)
    parts = np.array([transform(places).flatten(1).numpy() for _ in range(50)])
    rows, columns = (np.ptp(parts, axis=2) + 1).T
    shares, ratios = rows * columns / 1600, columns / rows
    assert 0.23 < shares.min() < 0.3 and 0.45 < shares.max() < 0.52
    assert 1 <= ratios.min() < 1.2 and 1.8 < ratios.max() < 2.1


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (PICTURE, PIXELS.transpose(2, 0, 1) / np.float32(255)),
        (PIXELS[::-1, :, 0], PIXELS[None, ::-1, :, 0] / np.float32(255)),
        (np.full((1, 2, 1), 300.0), np.full((1, 1, 2), 300.0)),
        (Image.new("1", (2, 1), 1), np.ones((1, 1, 2), np.float32)),
        (Image.new("I;16", (2, 1), 60000), np.full((1, 1, 2), 60000, np.int32)),
    ],
)
def test_to_tensor(given, expected):
    np.testing.assert_array_equal(T.ToTensor()(given).numpy(), expected, strict=True)


def test_to_pil_image():
    assert T.ToPILImage()(PLANES) == T.ToPILImage()(PIXELS) == PICTURE
    picture = T.ToPILImage()(ag.tensor([[-0.5, 0.5, 1.5]], requires_grad=True))
    assert (picture.mode, picture.tobytes()) == ("L", bytes([0, 127, 255]))


def test_normalize_and_grayscale():
    x, mean, std = PLANES / 255, [0.1, 0.2, 0.3], [0.5, 0.25, 2]
    expected = (PIXELS / 255 - mean) / std
    np.testing.assert_allclose(T.Normalize(mean, std)(x).permute(1, 2, 0), expected, atol=1e-6)
    grey = np.stack([PIXELS @ [0.2989, 0.587, 0.114]] * 3)
    np.testing.assert_allclose(T.Grayscale(3)(x), grey / 255, atol=1e-6)
    np.testing.assert_allclose(T.Grayscale(3)(PICTURE).split(), grey, atol=0.55)
    assert T.Normalize(mean, std, inplace=True)(x) is x
    np.testing.assert_allclose(x.permute(1, 2, 0), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16, ag.float32, ag.float64], ids=str)
@pytest.mark.parametrize("holder", [list, tuple, np.array, lambda v: ag.tensor(np.array(v))])
def test_normalize_rounds_its_values_to_the_dtype_whatever_holds_them(device, dtype, holder):
    x, mean, std = (PLANES / 255).to(device, dtype), [0.1, -1, 0.3], [0.7, 0.2, 3.0]
    shift, scale = (x.new_tensor(values).view(3, 1, 1) for values in (mean, std))
    result = T.Normalize(holder(mean), holder(std))(x)
    assert result.dtype == dtype and ag.equal(result, (x - shift) / scale)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("mean", "rounded"), [(1e40, np.inf), (2**60 + 2**36 + 1, 2**60 + 2**37)])
def test_normalize_rounds_extreme_values_once_and_quietly(mean, rounded):
    assert T.Normalize([mean], [1.0])(ag.zeros(1, 1, 1)).item() == -rounded


@pytest.mark.parametrize("compiled", [False, True])
def test_normalize_follows_a_change_to_its_list(compiled):
    normalize = T.Normalize([1.0, 2.0], [2, 4])
    call = ag.compile(normalize, fullgraph=True) if compiled else normalize
    for mean in (1.0, 1.0, 1.0, 3.0, 3.0):
        normalize.mean[0] = mean
        assert call(ag.full((2, 1, 1), 6.0)).flatten().tolist() == [(6 - mean) / 2, 1]


def test_a_compiled_chain_draws_anew_and_as_for_pictures():
    chain = nn.Sequential(T.RandomCrop(6, 1), T.RandomHorizontalFlip())
    compiled = ag.compile(chain, fullgraph=True)
    expected = [np.asarray(chain(PICTURE)) for _ in range(6)]
    ag.manual_seed(0)
    np.testing.assert_array_equal([compiled(PLANES).permute(1, 2, 0) for _ in range(6)], expected)


def test_tensors_stay_on_their_device(device):
    chain = T.Compose([T.RandomVerticalFlip(1), T.Normalize(1, 2)])
    result = chain(ag.tensor([[[3.0], [5.0]]], device=device))
    assert result.tolist() == [[[2], [1]]] and result.device == ag.zeros(0, device=device).device


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda: T.Resize(224, 224), TypeError, "interpolation is 224"),
        (lambda: T.Resize((2, 3), max_size=9), ValueError, "single size"),
        (lambda: T.Resize(0), ValueError, "at least 1"),
        (lambda: T.Resize(3, antialias=False)(PICTURE), ValueError, "always antialiases"),
        (lambda: T.Resize(3, T.InterpolationMode.BOX)(PLANES), NotImplementedError, "BOX"),
        (lambda: T.Resize(3)(PIXELS), TypeError, "got ndarray"),
        (lambda: T.CenterCrop(2.5), TypeError, "whole numbers"),
        (lambda: T.RandomCrop(8)(PICTURE), ValueError, "pad_if_needed"),
        (lambda: T.RandomResizedCrop(8, scale=(1, 0.5)), ValueError, "least, most"),
        (lambda: T.RandomHorizontalFlip(50), ValueError, "probability"),
        (lambda: T.Pad((1, 2, 3)), ValueError, "1 or 2 or 4"),
        (lambda: T.Pad(1, padding_mode="wrap"), ValueError, "'wrap'"),
        (lambda: T.Pad(1, (1, 2))(PICTURE), ValueError, "3 for the channels"),
        (lambda: T.Pad(-4)(PLANES), ValueError, "leaves nothing"),
        (lambda: T.Normalize(0, [1, 0]), ValueError, "zero"),
        (lambda: T.Normalize(0, 1)(PICTURE), TypeError, "ToTensor"),
        (lambda: T.Normalize([0] * 3, 1)(ag.ones(1, 2, 2)), RuntimeError, "mean has 3 values"),
        (lambda: T.Grayscale()(ag.ones(4, 2, 2)), TypeError, "1 or 3"),
        (lambda: T.ToTensor()(PLANES), TypeError, "got Tensor"),
        (lambda: T.ToPILImage("L")(PLANES), ValueError, "use one of"),
        (lambda: T.Compose([T.ToTensor]), TypeError, r"ToTensor\(\)"),
    ],
)
def test_mistakes_are_explained(use, error, message):
    with pytest.raises(error, match=message):
        use()


class Inverted(T.ToTensor):
    def __call__(self, pic):
        return 1 - super().__call__(pic)


AUGMENT = T.Compose([T.RandomCrop(24, (3, -1), fill=7), T.RandomHorizontalFlip()])
REFLECT = T.RandomCrop((40, 20), pad_if_needed=True, padding_mode="reflect")
CHAINS = {
    "alone": (T.ToTensor(), True),
    "augmented": (T.Compose([AUGMENT, T.ToTensor(), T.Normalize([0.3], [0.7])]), True),
    "reflected": (T.Compose([T.RandomVerticalFlip(), REFLECT, T.ToTensor(), T.Pad(1)]), True),
    "resized": (T.Compose([T.Resize(9), T.Grayscale(3), T.CenterCrop(10), T.ToTensor()]), True),
    "random on tensors": (T.Compose([T.ToTensor(), T.RandomHorizontalFlip()]), False),
    "a function": (T.Compose([T.ToTensor(), T.Lambda(ag.flatten)]), False),
    "a subclass": (Inverted(), False),
}


@pytest.mark.parametrize(("transform", "is_batched"), CHAINS.values(), ids=CHAINS)
@pytest.mark.parametrize("name", ["MNIST", "CIFAR10", "STL10"])
def test_a_whole_batch_equals_its_samples(tmp_path, monkeypatch, name, transform, is_batched):
    published.write(tmp_path, getattr(published, name, None) or published.idx_files())
    dataset = getattr(datasets, name)(tmp_path, transform=transform, target_transform=float)
    dataset.data, dataset.targets = dataset.data[1:], list(dataset.targets)[1:]
    rows = [1, 0, 1, 1, 0]
    expected, state = default_collate([dataset[row] for row in rows]), ag.get_rng_state()
    if is_batched:
        monkeypatch.setattr(dataset, "_sample", None)
    ag.manual_seed(0)
    (batch,) = DataLoader(Subset(dataset, rows), 5, generator=ag.Generator())
    ag.testing.assert_close(batch, expected, rtol=0, atol=0, check_stride=True)
    assert ag.equal(ag.get_rng_state(), state)


def test_a_subclass_with_samples_of_its_own_gives_them(tmp_path):
    class Numbered(datasets.CIFAR10):
        def __getitem__(self, index):
            return index

    dataset = Numbered(published.write(tmp_path, published.CIFAR10), transform=T.ToTensor())
    assert next(iter(DataLoader(dataset, 3))).tolist() == [0, 1, 2]
