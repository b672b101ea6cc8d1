import { sendForms, showWhatWasLeft } from "./forms.js";
import { listenForKeys } from "./keys.js";
import { keepLive } from "./live.js";
import { playback } from "./playback.js";

showWhatWasLeft();
sendForms();
listenForKeys();
keepLive();
document.querySelectorAll("[data-playback]").forEach(playback);
