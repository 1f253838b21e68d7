//! The interface, driven by the bytes of real keys and clicks against a made-up model.

mod answers;
mod bar;
mod dashboard;
mod desk;
mod history;
mod manual;
mod menus;
mod random;
mod reach;
mod restore;
mod samples;
mod screens;
mod steps;
