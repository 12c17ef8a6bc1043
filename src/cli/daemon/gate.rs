//! `tribunal gate` and `tribunal signoff` with `--server`.

use super::submit::send_local_change;
use crate::change::Target;
use crate::cli::{Place, block_on, output};
use crate::daemon::Client;
use crate::model::wire::{NewSignoff, Submission};
use crate::model::{GateAnswer, Result, Signoff};
use crate::review::gate;

/// The change is described just as `submit` describes it, so that the daemon finds the same content.
pub(in crate::cli) fn ask(place: &Place, client: &Client, target: &Target) -> Result<GateAnswer> {
    let (mut answer, warnings): (GateAnswer, _) =
        block_on(send_local_change(place, client, "gate", target, Submission::default()))??;
    answer.warnings.extend(warnings);
    Ok(answer)
}

/// Signs the change off on the daemon. It returns the sign-off and a description of the change.
pub(in crate::cli) fn sign_off(
    place: &Place,
    client: &Client,
    target: &Target,
    reason: &str,
) -> Result<(Signoff, String)> {
    block_on(async {
        let (answer, warnings): (GateAnswer, _) =
            send_local_change(place, client, "gate", target, Submission::default()).await?;
        output::note_warnings(&warnings);
        let run = answer.run.ok_or_else(gate::nothing_to_sign_off)?;
        let signoff = client.post(&["reviews", &run, "signoffs"], &NewSignoff { reason: reason.to_owned() }).await?;
        Ok((signoff, answer.description))
    })?
}
