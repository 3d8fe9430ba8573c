"""The Mac app's description, and its disk image. Untested: none of this has run on a Mac."""

import os
import platform
import re
from pathlib import Path

from builder.plan import PACKAGING, Plan, run

IDENTIFIER = "invalid.prioq.PrioQ"  # a reserved domain, until the project has one
_IDENTITY = "PRIOQ_SIGN_IDENTITY"
_NOTARY_PROFILE = "PRIOQ_NOTARY_PROFILE"
_NOTARY_KEYCHAIN = "PRIOQ_NOTARY_KEYCHAIN"  # where the profile is, if not in the usual one


def info(version: str) -> dict[str, object]:
    numbers = re.split(r"\.?[a-z+]", version)[0]
    # The Dock takes a drop only of these types. A .blend has none of its own without Blender.
    anything = {
        "CFBundleTypeName": "Scenes, videos, pictures and folders",
        "CFBundleTypeRole": "Viewer",
        "LSHandlerRank": "Alternate",
        "LSItemContentTypes": ["public.movie", "public.image", "public.data", "public.folder"],
    }
    reason = "PrioQ reads your scenes and videos, and writes what it renders beside them."
    places = ("DesktopFolder", "DocumentsFolder", "DownloadsFolder")
    volumes = ("NetworkVolumes", "RemovableVolumes")
    return {
        "CFBundleExecutable": "prioq-window",
        "CFBundleShortVersionString": numbers,
        "CFBundleVersion": numbers,
        "CFBundleDocumentTypes": [anything],
        "LSApplicationCategoryType": "public.app-category.video",
        "LSBackgroundOnly": False,  # which PyInstaller sets on seeing the command-line program
        "NSHighResolutionCapable": True,
        "NSPrincipalClass": "NSApplication",
        "NSAppleEventsUsageDescription": "PrioQ shuts the Mac down after the last job, if you ask.",
        "NSLocalNetworkUsageDescription": "PrioQ reaches other computers' queues, if you ask.",
        **{f"NS{place}UsageDescription": reason for place in (*places, *volumes)},
    }


def signing() -> dict[str, str]:
    """PyInstaller's signing options. With no identity, it signs for this Mac alone."""
    if not (identity := os.environ.get(_IDENTITY)):
        return {}
    entitlements = PACKAGING / "macos" / "entitlements.plist"
    return {"codesign_identity": identity, "entitlements_file": str(entitlements)}


def build_disk_image(plan: Plan) -> Path:
    folder = plan.scratch("image")
    run("ditto", plan.application, folder / plan.application.name)
    (folder / "Applications").symlink_to("/Applications")
    image = plan.dist / f"PrioQ-{plan.version}-macos-{platform.machine()}.dmg"
    options = ("-volname", "PrioQ", "-fs", "HFS+", "-format", "ULMO", "-ov")
    run("hdiutil", "create", *options, "-srcfolder", folder, image)
    if identity := os.environ.get(_IDENTITY):
        run("codesign", "--sign", identity, "--timestamp", image)
        if profile := os.environ.get(_NOTARY_PROFILE):
            account = ["--keychain-profile", profile]
            if keychain := os.environ.get(_NOTARY_KEYCHAIN):
                account += ["--keychain", keychain]
            run("xcrun", "notarytool", "submit", image, *account, "--wait")
            run("xcrun", "stapler", "staple", image)  # which fails if Apple refused it
    return image
