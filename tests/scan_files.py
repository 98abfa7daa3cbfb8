"""Writes the NIfTI and DICOM files that the tests of Segment read."""

import nibabel
import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy import ndimage

AXIAL = (1, 0, 0, 0, 1, 0)
OBLIQUE = (0.8, 0.6, 0, -0.36, 0.48, 0.8)
SECRETS = ("Quillfeather", "Zebulon", "PID77341", "19570314", "Saint Elsewhere")


def tissues(shape=(6, 10, 12), dtype=np.int16, seed=0):
    """Zeros and three noisy levels, with no symmetry that could hide a flipped axis."""
    random = np.random.default_rng(seed)
    levels = random.choice([0, 60, 120, 200], shape)
    return np.where(levels, levels + random.normal(0, 9, shape), 0).astype(dtype)


def save_nifti(path, voxels, affine=None):
    """From (slices, rows, columns), after any volumes."""
    affine = np.diag([1.0, 2, 3, 1]) if affine is None else affine
    nibabel.save(nibabel.Nifti1Image(voxels.T, affine, dtype=voxels.dtype), path)
    return path


def load_nifti(path):
    return np.asanyarray(nibabel.load(path).dataobj).T


def dicom(pixels, photometric="MONOCHROME2", **fields):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID = MRImageStorage
    dataset.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    dataset.PatientName = f"{SECRETS[0]}^{SECRETS[1]}"
    dataset.PatientID, dataset.PatientBirthDate, dataset.InstitutionName = SECRETS[2:]
    dataset.update({"Modality": "MR", "SeriesInstanceUID": "1.2.3", "SeriesNumber": 1} | fields)
    return dataset


def save_dicom(path, pixels, photometric="MONOCHROME2", **fields):
    dicom(pixels, photometric, **fields).save_as(path, enforce_file_format=True)
    return path


def save_series(folder, voxels, axes=AXIAL, step=(0, 0, 2.5), each=lambda index: {}, **fields):
    """Names and instance numbers are shuffled, so that only positions give the order."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = np.random.default_rng(1).permutation(len(voxels)).tolist()
    paths = []
    for index, (pixels, number) in enumerate(zip(voxels, numbers, strict=True)):
        placed = {
            "ImagePositionPatient": np.add(np.multiply(step, index), (-10, 20, 5))
            .round(4)
            .tolist(),
            "ImageOrientationPatient": list(axes),
            "PixelSpacing": [0.5, 0.75],
            "InstanceNumber": number + 1,
        }
        path = folder / f"{number}-{generate_uid()[-6:]}"
        paths.append(save_dicom(path, pixels, **(placed | fields | each(index))))
    return paths


def head(shape=(40, 64, 56), noise=0.0, shading=0.0, seed=0):
    """Folded tissues at 45, 120 and 165 in air, with Rician noise; their labels; and the field."""
    random = np.random.default_rng(seed)
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, count) for count in shape), indexing="ij")
    folds = ndimage.gaussian_filter(random.normal(size=shape), 2.5)
    truth = (np.digitize(folds / folds.std(), [-1, 0.3]) + 1) * (x * x + y * y + z * z < 0.8)
    field = np.exp(shading * (0.5 * x - 0.3 * y + 0.2 * z - 0.3 * y * y))
    real, imaginary = random.normal(0, noise, (2, *shape))
    values = np.hypot(np.array([0, 45, 120, 165])[truth] * field + real, imaginary)
    return np.rint(values).astype(np.int16), truth, field


def balls(shape, places, radius):
    """Numbered discs or spheres. Where they overlap, the nearest wins."""
    grid = np.moveaxis(np.indices(shape), 0, -1)
    reach = np.array([np.linalg.norm(grid - place, axis=-1) for place in places]) - radius
    return (reach.argmin(axis=0) + 1) * (reach.min(axis=0) <= 0)
