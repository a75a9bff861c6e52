"""Unpacks a zip file, within limits and only into its own folder."""

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from pytest_rag.base.errors import UsageError
from pytest_rag.base.text import one_line

MAX_UNZIPPED_BYTES = 50 * 10**9
MAX_MEMBERS = 100_000
MAX_RATIO = 200
"""Text shrinks to about a tenth. The ratio is held only above `_ANY_RATIO_BYTES`."""
_ANY_RATIO_BYTES = 100 * 10**6


def unpack(archive: Path, folder: Path) -> None:
    """Make `folder`, whole or not at all. A link in the archive becomes a plain file."""
    draft = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with zipfile.ZipFile(archive) as opened:
            _check_limits(archive, opened.infolist())
            targets = {member: draft / _inside(archive, member) for member in opened.infolist()}
            draft.mkdir(parents=True)
            for member, target in targets.items():
                if not member.is_dir() and "__MACOSX" not in member.filename:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    # zipfile gives no more than the declared size, which is what was checked.
                    with opened.open(member) as source, target.open("wb") as stream:
                        shutil.copyfileobj(source, stream)
        draft.rename(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise UsageError(
            f"Can't unpack {archive}: {one_line(str(error))}. "
            "Get the file again, or unpack it yourself and name the folder."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _check_limits(archive: Path, members: list[zipfile.ZipInfo]) -> None:
    size = sum(member.file_size for member in members)
    if len(members) > MAX_MEMBERS:
        cause = f"holds more than {MAX_MEMBERS:,} files"
    elif size > MAX_UNZIPPED_BYTES:
        cause = f"unpacks to more than {MAX_UNZIPPED_BYTES // 10**9} GB"
    elif size > max(_ANY_RATIO_BYTES, MAX_RATIO * archive.stat().st_size):
        cause = f"unpacks to more than {MAX_RATIO} times its size"
    else:
        return
    raise UsageError(f"{archive} {cause}. If you trust it, unpack it yourself and name the folder.")


def _inside(archive: Path, member: zipfile.ZipInfo) -> Path:
    name = PurePosixPath(member.filename.replace("\\", "/"))
    # On Windows a drive letter restarts the path, wherever it stands.
    if name.is_absolute() or any(part == ".." or Path(part).drive for part in name.parts):
        raise UsageError(
            f"{archive} holds {one_line(member.filename, 80)!r}, which would land outside its "
            "folder. Nothing was unpacked. Get the data from its publisher."
        )
    return Path(*name.parts)
