"""Headless Chromium, for tests that drive the stand-in's page."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from tests.support.databases import program

DISABLED_FEATURES = [
    # Chromium renders the address bar's hidden popups in every window, at more cost than the page under test.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    # Our flag replaces Playwright's own --disable-features, so its list is repeated here.
    "AimEnabled",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
    "SuppressFullscreenFromUnfocusedView",
    "ThirdPartyStoragePartitioning",
]
QUIET_FLAGS = [
    f"--disable-features={','.join(DISABLED_FEATURES)}",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    # Without these, a graphics card is emulated.
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@asynccontextmanager
async def chromium_page(width=1280, height=800, **context_options):
    """A page that can reach only loopback. An uncaught error in its scripts fails the test."""
    # The headless shell is the same engine without the browser's windows, and starts several times as fast.
    executable = shutil.which("chromium-headless-shell") or program("chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=executable, args=QUIET_FLAGS)
        try:
            page = await browser.new_page(viewport={"width": width, "height": height}, **context_options)
            page.set_default_timeout(10_000)
            script_errors = []
            page.on("pageerror", lambda error: script_errors.append(error))
            yield page
            assert not script_errors, script_errors
        finally:
            await browser.close()
