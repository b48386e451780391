-- SPDX-License-Identifier: GPL-2.0-or-later
-- Rejects the jobs that krsi can't confine from their first instruction. Copy this beside slurm.conf on
-- the controller and set JobSubmitPlugins=lua, or call krsi_check() from the script that you have.

local LONGEST_OPTIONS = 65536

local function reject(message)
	slurm.log_user("krsi: %s", message)
	return slurm.ERROR
end

function krsi_check(job_desc)
	if job_desc.user_id == 0 then
		return slurm.SUCCESS
	end
	-- For these, slurmd runs the user's login shell, and so their ~/.profile, before the job is confined. Changing
	-- the variable would not be safe: Lua reaches only its first copy, and slurmd obeys any.
	if job_desc.environment and job_desc.environment["SLURM_GET_USER_ENV"] then
		return reject("--export=NONE, --export=VAR, --get-user-env and scrontab would run your login shell "
			.. "outside the job's policy. For --export=ALL,NAME=VALUE write 'NAME=VALUE sbatch ...'. "
			.. "For --export=NONE write --export=NIL (from Slurm 23.11) or 'env -i PATH=$PATH sbatch ...', "
			.. "and begin the script with '#!/bin/bash -l'")
	end
	-- Slurm hands these to the prolog as its environment, and drains a node on which exec() refuses them.
	if (job_desc.spank_job_env_size or 0) > 0 then
		local length = 0
		for name, value in pairs(job_desc.spank_job_env) do
			length = length + #tostring(name) + #tostring(value)
		end
		if length > LONGEST_OPTIONS then
			return reject("the job's plugin options and SLURM_SPANK_ variables are too long; unset them")
		end
	end
	return slurm.SUCCESS
end

function slurm_job_submit(job_desc, part_list, submit_uid)
	return krsi_check(job_desc)
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
	return krsi_check(job_desc)
end

return slurm.SUCCESS
