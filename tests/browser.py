"""Chromium, and the review page as a person works it."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

CHROMIUM, DRIVER = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
INSTALLED = bool(CHROMIUM and DRIVER)
needs_chromium = pytest.mark.skipif(not INSTALLED, reason="Chromium and chromedriver are not installed")


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "no-proxy-server", "window-size=1280,1000"):
        options.add_argument(f"--{flag}")
    for flag in ("disable-background-networking", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@dataclass
class Page:
    """Each step waits until the page would take a label again."""

    driver: webdriver.Chrome

    def open(self, address):
        self.driver.get(address)
        return self.settle()

    def until(self, condition):
        WebDriverWait(self.driver, 60, 0.02).until(lambda _: condition())

    def settle(self):
        self.until(lambda: self.script("return document.getElementById('keys').ariaBusy") == "false")
        return self

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.actions().send_keys(key).perform()
            self.settle()

    def name(self, name):
        self.press(f"n{name}{Keys.ENTER}")
