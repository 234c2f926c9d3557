// Runs before each test file. Files share a worker's modules, so whatever state those keep is reset here.
import "./seed.ts";
import { serial } from "./servers/serial.ts";

serial.last = 0;
