"""Requests that bring a guest's files to the host, and take results home."""

import os

from prioq_gui.api import travel
from prioq_gui.api.travel import Holdings, Stamp
from prioq_gui.common import limits
from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.files import is_alike
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.server.context import Attached, Context
from prioq_gui.store.parcels import Parcels


async def compare(context: Context, request: travel.Compare) -> Holdings:
    access, parcels = _receiving(context)

    def look() -> Holdings:
        received = enumerate(map(parcels.received, request.digests))
        return Holdings(
            [*filter(parcels.has, request.parcels)],
            [index for index, each in enumerate(request.shared) if _is_shared(access, each)],
            {index: count for index, count in received if count},
        )

    return await off_thread(access.uploads, look)


async def make_room(context: Context, request: travel.MakeRoom) -> None:
    (access, parcels), uploads = _receiving(context), context.app.uploads
    kept, size = {*await uploads.in_use(), *request.parcels}, max(request.size, 0)
    await off_thread(
        access.uploads, parcels.make_room, size, uploads.most_bytes, kept, set(request.digests)
    )


async def send_part(context: Context, request: travel.SendPart) -> None:
    (access, parcels), most = _receiving(context), context.app.uploads.most_bytes
    part = request.digest, request.offset, context.attached, request.size
    await off_thread(access.uploads, parcels.take, *part, most)


async def unpack(context: Context, request: travel.Unpack) -> None:
    access, parcels = _receiving(context)
    await off_thread(
        access.uploads, parcels.unpack, request.parcel, request.manifest, access.on_host
    )


async def list_results(context: Context, request: travel.ListResults) -> travel.Results:
    after = min(max(request.after, 0), 1 << 62)
    return await context.app.uploads.results.listed(_access(context).uploads, after)


async def read_result(context: Context, request: travel.ReadResult) -> Attached:
    part = request.number, request.offset, min(request.count, limits.TRANSFER_PART_BYTES)
    return Attached(await context.app.uploads.results.read(_access(context).uploads, *part))


async def tell_home(context: Context, request: travel.TellHome) -> None:
    context.app.uploads.results.hear(_access(context).uploads, request)


async def forget_results(context: Context, request: travel.ForgetResults) -> None:
    _access(context)
    await context.app.uploads.results.forget(request.paths)


async def get_newer(context: Context, request: travel.GetNewer) -> tuple[bool, str]:
    return await context.app.courier.newer(request.parcel, request.file)


async def forward(context: Context, request: travel.Forward) -> travel.Forwarded:
    return await context.app.courier.forward(request, context.inspector, context.report)


async def fetch_results(context: Context, request: travel.FetchResults) -> None:
    await context.app.courier.fetch_from(request.invitation)


def _access(context: Context) -> GuestAccess:
    if (access := context.caller.access) is None or not access.uploads:
        raise BadInputError("Only a guest's files travel.")
    return access


def _receiving(context: Context) -> tuple[GuestAccess, Parcels]:
    if not (access := _access(context)).may_send:
        raise BadInputError("The host takes no files from guests. Use a shared folder.")
    return access, context.app.uploads.parcels(access.uploads)


def _is_shared(access: GuestAccess, stamp: Stamp) -> bool:
    checkpoint()
    try:
        found = os.stat(access.on_host(stamp.path) or "")
    except OSError:
        return False
    return is_alike(found, stamp.size, stamp.mtime_ns)
