"""NIfTI in and out. Only the grid carries over: header text and extensions can name a patient."""

import gzip
import math
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header

from kmeans_studio import progress
from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.scans.geometry import Geometry
from kmeans_studio.files.scans.recognise import nifti_version, open_unzipped
from kmeans_studio.files.scans.scan import (
    Scan,
    check_choice,
    check_size,
    drop_equal_channels,
    volume_note,
)

_SPATIAL_FIELDS = (
    *("dim", "pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_MILLIMETRES = {1: 1000.0, 3: 0.001}
"""By unit code: metres and microns. Files that name no unit mean millimetres."""
_BLOCK = 4 << 20


def read_nifti(path: Path, volume: int) -> Scan:
    with open_unzipped(path) as stream:
        head = stream.read(Nifti2Header.sizeof_hdr)
        kind: type[Nifti1Header] = Nifti1Header if nifti_version(head) == 1 else Nifti2Header
        header = kind(head[: kind.sizeof_hdr])
        extent = (*header.get_data_shape(), 1, 1)
        if min(extent) < 1:
            raise InputError("it holds no voxels. Export it again.")
        shape, volumes = extent[2::-1], math.prod(extent[3:])
        check_size(shape)
        check_choice("volume", volume, volumes)
        voxels = np.empty(shape, header.get_data_dtype())
        start = max(header.get_data_offset(), kind.single_vox_offset)
        _fill(stream, start + (volume - 1) * voxels.nbytes, voxels)
        # Reaching the end is what makes gzip test its checksum.
        stream.read(1)
    slope, intercept = header.get_slope_inter()
    notes = volume_note(volume, volumes)
    if voxels.dtype.names:
        stored = drop_equal_channels(voxels.view(np.uint8).reshape(*shape, -1)[..., :3])
        slope = intercept = None
    else:
        if not voxels.dtype.isnative:
            voxels = voxels.byteswap(inplace=True).view(voxels.dtype.newbyteorder())
        if voxels.dtype.kind == "c":
            voxels = np.abs(voxels)
            notes += ("The values are complex, so their magnitude is used.",)
        if slope is not None and slope < 0:
            voxels, slope = np.negative(voxels, dtype=np.result_type(voxels, np.float32)), -slope
        stored = voxels[..., None]
    return Scan(
        Origin.of(path),
        stored,
        slope or 1.0,
        intercept or 0.0,
        colour=stored.shape[3] == 3,
        geometry=_geometry(header),
        format="nifti",
        volume=volume,
        volumes=volumes,
        notes=notes,
    )


def _fill(stream: BufferedIOBase, start: int, voxels: Array) -> None:
    for position in (*range(0, start, _BLOCK), start):
        progress.report("Reading the volume")
        stream.seek(position)
    room = voxels.reshape(-1).view(np.uint8)
    for at in range(0, len(room), _BLOCK):
        progress.report("Reading the volume", at / len(room))
        block = room[at : at + _BLOCK]
        if stream.readinto(block.data) < len(block):
            raise InputError("it ends before its last voxel. Copy or download it again.")


def _geometry(header: Nifti1Header) -> Geometry:
    fields = {name: np.array(header[name]) for name in _SPATIAL_FIELDS}
    affine = np.array(header.get_best_affine(), float)
    affine[:3] *= _MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1.0)
    if not (np.isfinite(affine).all() and np.linalg.det(affine)):
        return Geometry(nifti=fields)
    return Geometry(affine, 3, bool(header["qform_code"] or header["sform_code"]), fields)


def write_nifti(path: Path, voxels: Array, geometry: Geometry, *, labels: bool) -> None:
    """(slices, rows, columns) values or byte colours, zipped if the name ends in .gz."""
    if geometry.heights is not None:
        geometry, nearest = geometry.evened()
        voxels = voxels[nearest]
    if voxels.ndim == 4:
        voxels = voxels.view([(channel, "u1") for channel in "RGB"])[..., 0]
    header = _header(voxels.shape[::-1], geometry)
    header.set_data_dtype(voxels.dtype)
    header.set_data_offset(header.single_vox_offset)
    header.set_slope_inter(1, 0)
    if labels:
        header.set_intent("label")
    data = np.ascontiguousarray(voxels).reshape(-1).view(np.uint8)
    with path.open("wb") as file:
        zipped = path.suffix.lower() == ".gz"
        # With no name or time in it, the same labels make the same file.
        with gzip.GzipFile("", "wb", 1, file, mtime=0) if zipped else file as stream:
            stream.write(header.binaryblock.ljust(header.single_vox_offset, b"\0"))
            for at in range(0, len(data), _BLOCK):
                progress.report("Writing the volume", at / len(data))
                stream.write(data[at : at + _BLOCK].data)


def _header(shape: tuple[int, ...], geometry: Geometry) -> Nifti1Header:
    fields = geometry.nifti
    wide = fields["dim"].itemsize > 2 if fields else max(shape) > np.iinfo(np.int16).max
    header = Nifti2Header() if wide else Nifti1Header()
    if fields:
        for name, value in fields.items():
            header[name] = value
        if math.prod(header.get_data_shape()[3:]) > 1:
            header.set_data_shape(shape)
        return header
    header.set_data_shape(shape)
    # A quaternion can't hold the shear of a tilted gantry, and ITK refuses a sheared matrix that
    # stands alone. So the quaternion's slices step along their normal.
    square = geometry.affine.copy()
    normal = np.cross(square[:3, 0], square[:3, 1])
    square[:3, 2] = normal * (square[:3, 2] @ normal) / (normal @ normal)
    code = "scanner" if geometry.oriented else "aligned"
    header.set_qform(square, code)
    header.set_sform(geometry.affine, code)
    header.set_xyzt_units("mm" if geometry.measured else "unknown")
    return header
