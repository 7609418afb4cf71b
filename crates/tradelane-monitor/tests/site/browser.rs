//! The live page in headless Chromium.

use serde_json::json;

use super::*;

pub struct Browser(tradelane_webdriver::Browser);

impl std::ops::Deref for Browser {
    type Target = tradelane_webdriver::Browser;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Browser {
    pub fn start() -> Self {
        Self(tradelane_webdriver::Browser::chromium(&["disable-gpu", "disable-quic", "window-size=1400,900"]))
    }

    /// Opens the page, and waits until it has drawn a state.
    pub fn open(&self, address: SocketAddr) {
        self.0.open(&format!("http://{address}/"));
        self.wait_for("texts('#status')[0].startsWith('Tick')");
    }

    /// Gives the page a screen of this size, which is a touch screen if it is narrow.
    pub fn set_screen(&self, width: u32, height: u32) {
        let is_phone = width < 600;
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_phone });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
        self.devtools("Emulation.setTouchEmulationEnabled", json!({ "enabled": is_phone }));
    }

    /// The pixels of a canvas that have a colour, given in hexadecimal as blue, green and red.
    pub fn pixels(&self, canvas: &str, colour: &str) -> u64 {
        // From a copy, as Chromium warns of a canvas that is read twice.
        let count = format!(
            "(map => {{
                const copy = new OffscreenCanvas(map.width, map.height).getContext('2d');
                copy.drawImage(map, 0, 0);
                return new Uint32Array(copy.getImageData(0, 0, map.width, map.height).data.buffer)
                    .filter(pixel => pixel === 0xff{colour}).length;
            }})(document.getElementById('{canvas}'))"
        );
        self.value(&count).as_u64().unwrap()
    }
}
