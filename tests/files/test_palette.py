import pytest

from kmeans_studio.errors import InputError
from kmeans_studio.files.palette import read_palette, write_palette

COLOURS = ("#e60078", "#001122", "#ffffff")
GIMP = "GIMP Palette\nName: Été 2\nColumns: 4\n#\n"
GIMP += "230   0 120\tPink\n  0  17  34 100 Navy\n255 255 255\n"


@pytest.mark.parametrize(
    "text",
    [
        GIMP,
        GIMP.replace("\n", "\r\n"),
        "GIMP Palette\nChannels: RGBA\n#\n230 0 120 255 a\n0 17 34 255 b\n255 255 255 255 c",
        "JASC-PAL\n0100\n3\n230 0 120\n0 17 34\n255 255 255\n",
        "e60078\n001122\nffffff",
        "#E60078, #012; #FFF, #ffffff",
        "# Brand colours\n\n#e60078 facade\n#001122 // navy\n#ffffff\n",
        "e60078 facade pink\n001122 navy\nffffff white",
        '[\n  "#e60078",\n  "#001122",\n  "#ffffff"\n]',
        "name,hex\npink,#e60078\nnavy,001122\nwhite,#ffffff",
        ";paint.net Palette File\n;Colors: 3\nFFe60078\nFF001122\nFFffffff\n",
        "0xE60078 0x001122 0xFFFFFF",
        "e60078-001122-ffffff",
        "rgb(230, 0, 120), rgb(0, 17, 34)\n255,255,255",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_palettes_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_palette(tmp_path / "a.txt") == COLOURS


@pytest.mark.parametrize("name", ["a.gpl", "a.hex"])
def test_round_trip_with_alpha(tmp_path, name):
    colours = (*COLOURS, "#10203080", "#00000000")
    write_palette(tmp_path / name, colours)
    assert read_palette(tmp_path / name) == colours


def test_gimp_layout(tmp_path):
    write_palette(tmp_path / "Dusk.gpl", COLOURS[:1])
    lines = (tmp_path / "Dusk.gpl").read_text().splitlines()
    assert lines == ["GIMP Palette", "Name: Dusk", "Columns: 8", "#", "230   0 120\t#e60078"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("GIMP Palette\nName: none\n", "no colours"),
        ("GIMP Palette\n1 2 3\n300 0 0\n", "line 3 has a number above 255"),
        ("GIMP Palette\n1 2 3\n30 0", "line 3 is not a colour"),
        ("#e60078\n#e6007\n", "line 2 is not a colour"),
        ("#e60078\n#e6oo78\n", "line 2 is not a colour"),
        ("e60078, 00112\n", "line 1 is not a colour"),
        ("\n".join(f"#{n:06x}" for n in range(300)), "limit is 256"),
    ],
)
def test_faults_name_their_cause(tmp_path, text, cause):
    (tmp_path / "a.gpl").write_text(text)
    with pytest.raises(InputError, match=f"a.gpl.*{cause}"):
        read_palette(tmp_path / "a.gpl")
